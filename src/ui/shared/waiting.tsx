import { linkTo } from "./links";
import { useWatchedProviders } from "./providers";

export const Waiting = () => (
  <section class="card waiting">
    <img src="/icons/icon-128.png" alt="" width="44" height="44" />
    <h2>Waiting for the first call</h2>
    <p class="muted">Credits and throttles show here as soon as a page in this browser calls one of these APIs.</p>
    <ul>
      {useWatchedProviders().map(({ id, name }) => (
        <li key={id}>{name}</li>
      ))}
    </ul>
    <p class="muted">
      Calling from scripts? <a {...linkTo("settings", { section: "keys" })}>Track a key</a> or{" "}
      <a {...linkTo("settings", { section: "scripts" })}>pair the relay</a>.
    </p>
    <p class="muted">
      <a {...linkTo("settings", { section: "providers" })}>Watch another API, or your own server</a>
    </p>
  </section>
);
