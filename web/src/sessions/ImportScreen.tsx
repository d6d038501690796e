import { useState } from "preact/hooks";
import { useDaemon } from "../base/daemons";
import { replaceRoute } from "../base/navigation";
import { pathTo } from "../base/routes";
import { troubleOf } from "../client/trouble";
import { Screen } from "../frame/Screen";
import type { Conversation } from "../protocol.gen";
import { Callout } from "../ui/Callout";
import { Empty, Loading } from "../ui/Empty";
import { moment } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Confirm, FormSheet } from "../ui/Sheet";
import { Text } from "../ui/Text";
import { useConversations } from "./useConversations";

/** The conversations that were begun in a workspace with an agent's own terminal program. */
export function ImportScreen({ dir }: { dir: string }) {
  const daemon = useDaemon();
  const action = useAction();
  const [doubtful, setDoubtful] = useState<Conversation | null>(null);
  const list = useConversations(dir);
  const goOn = async (conversation: Conversation) => {
    const { id, agent, take_over } = conversation;
    const created = await daemon.client
      .call("session.new", { dir, agent, import: id, take_over: take_over?.token })
      .catch((error) => {
        // A program has opened it since the list was made, so the question is a new one.
        const ask = troubleOf(error).advice?.ask;
        if (ask) setDoubtful({ ...conversation, take_over: ask });
        throw error;
      });
    daemon.sessionWarnings.set(created.id, created.warning);
    replaceRoute(pathTo(daemon, "session", created.id));
  };
  return (
    <Screen title="From a terminal" subtitle={<Text>{daemon.workspaceName(dir)}</Text>} back={pathTo(daemon, "new")}>
      <main class="scroll">
        <div class="column">
          <Callout level="error" trouble={list.trouble}>
            <button type="button" class="link" onClick={list.reload}>
              Try again
            </button>
          </Callout>
          <Callout level="error" trouble={action.trouble} />
          {list.warnings.map((message) => (
            <Callout level="warning" trouble={{ message }} key={message} />
          ))}
          {list.conversations.length === 0 && list.awaited.length === 0 && !list.trouble && (
            <Empty title="Nothing to continue">
              Conversations that you begin in a terminal in this folder show here.
            </Empty>
          )}
          <div class="list">
            {list.conversations.map((conversation) => (
              <button
                type="button"
                class="row"
                key={conversation.id}
                disabled={action.busy}
                onClick={() => (conversation.live ? setDoubtful(conversation) : action.run(() => goOn(conversation)))}
              >
                <span class="row-text">
                  <span class="row-title clip">
                    <Text>{conversation.title || conversation.id}</Text>
                  </span>
                  <span class="meta">
                    <Text>{conversation.agent}</Text> · {moment(conversation.updated)}
                    {conversation.live && (
                      <span class="warning"> · {conversation.take_over ? "still open" : "looks open"}</span>
                    )}
                  </span>
                </span>
                <Icon name="forward" />
              </button>
            ))}
          </div>
          {list.awaited.length > 0 && (
            <Loading>
              Asking <Text>{list.awaited.join(", ")}</Text>…
            </Loading>
          )}
        </div>
      </main>
      {doubtful?.take_over && (
        <FormSheet
          danger
          title="It is still open"
          action="Take over"
          run={() => goOn(doubtful)}
          onClose={() => setDoubtful(null)}
        >
          <p class="muted">
            <Text>{doubtful.take_over.question}</Text>
          </p>
          {doubtful.take_over.lines.map((line) => (
            <p key={line}>
              <Text>{line}</Text>
            </p>
          ))}
        </FormSheet>
      )}
      {doubtful && !doubtful.take_over && (
        <Confirm
          title="It still looks open"
          action="Continue anyway"
          run={() => goOn(doubtful)}
          onClose={() => setDoubtful(null)}
        >
          A terminal seems to have this conversation open. Two agents in one conversation do not see each other’s turns,
          so close that one first if you can.
        </Confirm>
      )}
    </Screen>
  );
}
