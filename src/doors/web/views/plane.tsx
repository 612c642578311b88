import type { JSX } from "preact";
import type { Footer, Overview, Tone } from "#src/domain/overview/types.ts";
import { plural } from "#src/lib/wording.ts";
import type { ActorState } from "#src/runtime/protocol/actors.ts";
import { useDraft } from "../daemon/drafts.ts";
import { Choices, Search, Section, State } from "../parts/basics.tsx";
import { Pane } from "../parts/pane.tsx";
import { RatePlot } from "../parts/rate.tsx";
import { SpendChart } from "../parts/spend.tsx";

const PRESETS = { Default: "", Channels: "channel.*", Hooks: "hook_completed", Shell: "shell.*", Everything: "*" };
const ACTOR_TONES: Partial<Record<ActorState, Tone>> = { running: "good", idle: "quiet", starting: "busy" };

function Figures({
  figures,
  alarming,
}: {
  figures: Record<string, string | number>;
  alarming?: string[];
}): JSX.Element {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class={value && alarming?.includes(name) ? "tone-warn" : ""}>{value.toLocaleString("en-US")}</dd>
        </div>
      ))}
    </dl>
  );
}

function Health({
  footer: { rate, actors, keep_awake, dropped, hooks, cost_today_usd },
}: {
  footer: Footer;
}): JSX.Element {
  const { held, watches, turns } = keep_awake;
  return (
    <aside class="health scroll">
      <Section title="Spend of sessions">
        <SpendChart today={cost_today_usd} />
      </Section>
      <Section title="Event rate">
        <RatePlot rate={rate} />
      </Section>
      <Section title="Actors">
        <dl class="figures">
          {actors.map(({ name, state, restarts, last_error }) => (
            <div key={name} title={last_error}>
              <dt>{name}</dt>
              <dd>
                {restarts > 0 && <span class="tone-warn">{plural(restarts, "restart")}</span>}
                <State badge={{ label: state, tone: ACTOR_TONES[state] ?? "bad" }} />
              </dd>
            </div>
          ))}
        </dl>
      </Section>
      <Section title="Keep-awake">
        <Figures figures={{ machine: held ? "held awake" : "may sleep", watches, turns }} />
      </Section>
      <Section title="Hooks">
        <Figures figures={hooks} alarming={["failures"]} />
      </Section>
      <Section title="Dropped at a rate cap">
        <Figures figures={dropped} alarming={Object.keys(dropped)} />
      </Section>
    </aside>
  );
}

export function ControlPlane({ overview }: { overview: Overview }): JSX.Element {
  const [filter, setFilter] = useDraft("filter events", false);
  const names = Object.keys(PRESETS) as (keyof typeof PRESETS)[];
  return (
    <div class="plane">
      <div class="stream">
        <div class="toolbar">
          <Search label="Filter by the name of an event or a hook" value={filter} onChange={setFilter} />
          <Choices
            names={names}
            chosen={names.find((name) => PRESETS[name] === filter)}
            onChoose={(name) => setFilter(PRESETS[name])}
          />
        </div>
        <Pane filter={filter} />
      </div>
      <Health footer={overview.footer} />
    </div>
  );
}
