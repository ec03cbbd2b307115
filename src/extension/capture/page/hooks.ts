// Saved before the page can replace them. Any other built-in is used only inside `quietly`.
const { apply } = Reflect;
const { then } = Promise.prototype;
const NativeProxy = Proxy;

type Method = (...args: never[]) => unknown;
/** Runs after the original. Anything that it gives replaces the result. */
type Observer<Self, Result> = (self: Self, result: Result, args: unknown[]) => unknown;

/** No error of ours may reach the page. */
export function quietly<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** False on a page that broke `Reflect.apply` before we came, where every hook would break in turn. */
export const canHook = () => quietly(() => apply((value: unknown) => value, undefined, [true])) === true;

function observed<Self, Result>(original: Method, observe: Observer<Self, Result>): Method {
  const handler = {
    __proto__: null,
    apply(target: Method, self: Self, args: unknown[]) {
      const result = apply(target, self, args);
      return quietly(() => observe(self, result, args)) ?? result;
    },
  };
  return new NativeProxy(original, handler);
}

/** Leaves an existing property as enumerable as it was, and hides a new one. */
export function setMethod(owner: object, name: PropertyKey, value: Method): void {
  if (Object.hasOwn(owner, name)) Reflect.set(owner, name, value);
  else Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

export function hookMethod<Self, Result>(owner: object, name: PropertyKey, observe: Observer<Self, Result>): void {
  setMethod(owner, name, observed(Reflect.get(owner, name), observe));
}

const getterOf = (owner: object, name: string) => Object.getOwnPropertyDescriptor(owner, name)?.get as Method;

export function hookGetter<Self, Result>(owner: object, name: string, observe: Observer<Self, Result>): void {
  Object.defineProperty(owner, name, { get: observed(getterOf(owner, name), observe) });
}

/** Reads a property as it is now defined, so that our own reading sets off no hook. */
export function unhooked<Self extends object, Name extends keyof Self & string>(owner: Self, name: Name) {
  const getter = getterOf(owner, name);
  return (self: Self): Self[Name] => apply(getter, self, []);
}

/** Gives the page a promise that settles alike, and is still reported if it rejects unhandled. We see the value first. */
export function alongside<Value>(promise: Promise<Value>, see: (value: Value) => void, fail?: (error: Error) => void) {
  return apply(then, promise, [
    (value: Value) => {
      quietly(() => see(value));
      return value;
    },
    (error: Error) => {
      quietly(() => fail?.(error));
      throw error;
    },
  ]);
}
