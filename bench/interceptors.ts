// The two usual ways to read a page's replies, to measure ours against. They run in the page.
import { FetchInterceptor } from "@mswjs/interceptors/fetch";

const note = (json: { credits_used: number }) => Reflect.set(window, "creditsSeen", json.credits_used);

export function cloneAndParse(): void {
  const { fetch } = window;
  window.fetch = async (...args) => {
    const response = await fetch(...args);
    response.clone().json().then(note);
    return response;
  };
  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (body) {
    this.addEventListener("load", () => note(JSON.parse(this.responseText)));
    send.call(this, body);
  };
}

export function msw(): void {
  const interceptor = new FetchInterceptor();
  interceptor.on("response", ({ response }) => void response.json().then(note));
  interceptor.apply();
}
