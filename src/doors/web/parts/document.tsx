import type { JSX } from "preact";
import type { Exhibit } from "#src/domain/overview/answers.ts";
import { Problem } from "./basics.tsx";
import { Markdown } from "./markdown.tsx";
import { WholeDiff } from "./patch.tsx";

export function Document({ path, content, truncated, isDiff, warning }: Exhibit): JSX.Element {
  return (
    <article class="document">
      <p class="path mono">{path}</p>
      <Problem error={warning} />
      {isDiff ? <WholeDiff diff={content} /> : <Markdown text={content} />}
      {truncated && (
        <p class="problem">
          There is more, which is too long to show here.{isDiff && " The item's own view has it all."}
        </p>
      )}
    </article>
  );
}
