import { render } from "preact";

render(<h1>rcd</h1>, document.body);
