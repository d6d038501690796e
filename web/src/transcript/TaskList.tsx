import type { Task, TaskStatus } from "../protocol.gen";
import { Text } from "../ui/Text";

const statuses: Record<TaskStatus, string> = { pending: "To do", in_progress: "In progress", completed: "Done" };

/** The list that an agent keeps of its own work. */
export function TaskList({ tasks }: { tasks: readonly Task[] }) {
  const done = tasks.filter(({ status }) => status === "completed").length;
  return (
    <section class="tasks">
      <h2 class="meta">
        Tasks · {done} of {tasks.length} done
      </h2>
      <ul>
        {tasks.map(({ text, status }) => (
          <li class={status}>
            <span class="task-mark" role="img" aria-label={statuses[status] ?? status} />
            <Text>{text}</Text>
          </li>
        ))}
      </ul>
    </section>
  );
}
