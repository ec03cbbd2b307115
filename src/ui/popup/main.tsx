import { render } from "preact";

render(<h1>Quota Watch</h1>, document.body);
