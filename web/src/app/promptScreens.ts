// The screens in which a person writes a prompt. They come in one piece, and both work while the link is down.
export { NewSessionScreen } from "../sessions/NewSessionScreen";
export { SessionScreen } from "../sessions/SessionScreen";
