import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ProviderInfo } from "../../../core/providers/provider";

/** Those of the report on screen. */
export const Providers = createContext<ProviderInfo[]>([]);

export const useProviders = () => useContext(Providers);

export const useWatchedProviders = () => useProviders().filter(({ isOff }) => !isOff);

/** A report holds accounts only of its own providers. */
export const useProvider = ({ provider }: { provider: string }) =>
  useProviders().find(({ id }) => id === provider) as ProviderInfo;

export const ProviderChoice = ({ providers, onChoice }: { providers: ProviderInfo[]; onChoice?(id: string): void }) => (
  <label class="field narrow">
    Provider
    <select name="provider" onChange={(event) => onChoice?.(event.currentTarget.value)}>
      {providers.map(({ id, name }) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  </label>
);
