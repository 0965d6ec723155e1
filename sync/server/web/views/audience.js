// The audience builder. The condition's text is what gets counted; the rules are a way to write it.
import { get } from "../lib/api.js";
import { bars, track } from "../lib/charts.js";
import { isComplete, read, reference, rulesOf, write } from "../lib/condition.js";
import { debounce, fill, h } from "../lib/dom.js";
import { holdsTime, date, number, percent, plural, tagLabel, tagValue } from "../lib/format.js";
import { link, remember } from "../lib/link.js";
import { readReference } from "../lib/names.js";
import {
  button,
  card,
  downloadButton,
  empty,
  failure,
  field,
  heading,
  notes,
  panel,
  select,
  table,
  tagChoices,
  userLink,
} from "../lib/widgets.js";
import { groupBox } from "./group.js";

const SAMPLE_SIZE = 8;
const SAMPLE_COLUMNS = 3;
const BREAKDOWN_BUCKETS = 8;
const TYPING_PAUSE_MS = 200;
const YAML_PLAIN = /^[a-z_(](?!.*(: | #|:$))[ -~]*$/i;

/** The condition, with the character at a position in bytes marked. */
function markedAt(condition, position) {
  const before = new TextDecoder().decode(new TextEncoder().encode(condition).slice(0, position - 1));
  const [culprit, rest] = condition
    .slice(before.length)
    .match(/^(\S*)(.*)$/s)
    .slice(1);
  return h("code", null, before, h("mark", null, culprit || " "), rest);
}

function sizeSummary({ count, suppressed }, everyone) {
  return [
    h("p.figure", { id: "count" }, number(count)),
    h("p.muted", null, `${percent(count, everyone)} of ${plural(everyone, "user")}`),
    track(count, everyone),
    suppressed > 0 &&
      h(
        "p.small.muted",
        null,
        `${number(suppressed)} more ${suppressed === 1 ? "is" : "are"} suppressed, and left out.`,
      ),
  ];
}

function membersTable({ columns, members }, tags) {
  if (!members.length)
    return empty("Nobody matches", "Loosen a rule, or match any of the rules instead of all.");
  const column = (name) => {
    const tag = tags.find((each) => each.name === readReference(name).name);
    return {
      title: tagLabel(name),
      cell: (member) => tagValue(member[name], tag),
      isNumber: tag?.type !== "string",
    };
  };
  return table(
    [{ title: "User", cell: (member) => userLink(member.user_id) }, ...columns.slice(1).map(column)],
    members,
  );
}

function breakdownBars({ buckets, missing, other }, tag) {
  const text = (n) => (holdsTime(tag) ? date(n) : number(n));
  const label = ({ value, from, below }) => {
    if (value !== undefined) return tagValue(value, tag);
    return below === null ? `${text(from)} and up` : `${text(from)} to < ${text(below)}`;
  };
  const rest = [
    { label: "Other values", value: other },
    { label: "No value", value: missing },
  ].filter(({ value }) => value);
  const rows = [...buckets.map((bucket) => ({ label: label(bucket), value: bucket.count })), ...rest];
  return rows.length ? bars(rows) : h("p.muted", null, "Nobody to break down.");
}

function copyButton(condition) {
  const copy = button("quiet", "Copy for tagsync.yaml", async () => {
    const text = YAML_PLAIN.test(condition()) ? condition() : JSON.stringify(condition());
    const wasCopied = await navigator.clipboard?.writeText(`my_audience: ${text}`).then(
      () => true,
      () => false,
    );
    copy.textContent = wasCopied ? "Copied" : "Select the text to copy it";
    setTimeout(() => (copy.textContent = "Copy for tagsync.yaml"), 2000);
  });
  return copy;
}

class Builder {
  constructor(state, project, everyone) {
    this.everyone = everyone;
    this.tags = project.tags.toSorted((a, b) => a.name.localeCompare(b.name));
    this.by =
      state.by ??
      this.tags.find((tag) => tag.type === "string" && tag.shape === "scalar" && tag.origin !== "funnel")
        ?.name;
    this.context = {
      project,
      tags: this.tags,
      subjects: [...this.tags, ...project.audiences],
      breakdowns: new Map(),
      onchange: () => this.rulesChanged(),
    };
    this.rules = h("div");
    this.text = h(
      "textarea",
      {
        id: "condition",
        rows: 3,
        spellcheck: "false",
        "aria-label": "Condition",
        placeholder: "Everyone. Add a rule above, or type a condition.",
        oninput: () => this.textChanged(),
      },
      state.q,
    );
    this.mistake = h("div", { hidden: true });
    this.sample = h("div");
    this.holdout = h("input", {
      name: "holdout",
      type: "number",
      min: 0,
      max: 99,
      placeholder: "0",
      value: state.holdout,
      oninput: ({ target }) => remember({ holdout: target.value }),
    });
    this.campaign = h("input", {
      name: "campaign",
      placeholder: "spring-sale",
      value: state.campaign,
      oninput: ({ target }) => remember({ campaign: target.value }),
    });
    this.download = downloadButton("primary", "Download CSV", () => this.exportRequest());
    this.drawRules();
    this.size = panel((signal) => this.drawSize(signal));
    this.size.ariaLive = "polite";
    this.breakdown = panel((signal) => this.drawBreakdown(signal));
    this.reloadSoon = debounce(
      () => this.size.isConnected && [this.size, this.breakdown].forEach((each) => each.load()),
      TYPING_PAUSE_MS,
    );
  }

  get condition() {
    return this.text.value.trim();
  }

  /** The tags that the rules use, which the sample and the download show. */
  get columns() {
    return [
      ...new Set(
        rulesOf(this.tree)
          .filter((rule) => rule.subject.type && isComplete(rule))
          .map(reference),
      ),
    ];
  }

  /** A rule that is begun but left out of the condition would make the download wider than was meant. */
  get isUnfinished() {
    const isBlank = (item) => !item.items && !item.subject && !("text" in item);
    const hasGap = (item) => item.items?.some(hasGap) ?? (!isBlank(item) && !isComplete(item));
    return hasGap(this.tree);
  }

  drawRules() {
    this.tree = read(this.condition, this.context.subjects);
    if (!this.tree.items.length) this.tree.items.push({});
    fill(this.rules, groupBox(this.tree, this.context));
  }

  rulesChanged() {
    this.text.value = write(this.tree);
    this.changed();
  }

  textChanged() {
    this.drawRules();
    this.changed();
  }

  changed() {
    remember({ q: this.condition });
    this.download.button.disabled = true;
    this.size.ariaBusy = "true";
    this.reloadSoon();
  }

  exportRequest() {
    const holdout = Number(this.holdout.value) > 0 && {
      holdout: `${this.holdout.value}%`,
      campaign: this.campaign.value,
    };
    return [
      "audience/export",
      { audience: this.condition, tags: this.columns.join(","), ...holdout },
      "audience.csv",
    ];
  }

  async drawSize(signal) {
    const { condition } = this;
    const fillers = this.tags
      .filter((tag) => tag.shape === "scalar" && tag.origin === "measure")
      .map((tag) => tag.name);
    const tags = [...new Set([...this.columns, ...fillers])].slice(0, SAMPLE_COLUMNS).join(",");
    this.download.button.disabled = true;
    try {
      const page = await get("audience/members", { audience: condition, tags, limit: SAMPLE_SIZE }, signal);
      this.showMistake(null);
      this.download.button.disabled = !page.count || this.isUnfinished || condition !== this.condition;
      fill(this.sample, membersTable(page, this.tags));
      const reminder =
        this.isUnfinished && h("p.notice.small", null, "A rule is unfinished, and is not counted yet.");
      return [sizeSummary(page, this.everyone), reminder, notes(page)];
    } catch (error) {
      if (signal.aborted) throw error;
      fill(this.sample, empty("No members to show", "They appear once the audience can be counted."));
      if (error.status !== 400) throw error;
      this.showMistake(error, condition);
      return [h("p.figure.muted", null, "–"), h("p.muted", null, "The condition has a mistake.")];
    }
  }

  showMistake(error, condition) {
    const notice = error && failure(error);
    if (error?.position) notice.append(markedAt(condition, error.position));
    fill(this.mistake, notice).hidden = !error;
    this.text.ariaInvalid = String(Boolean(error));
  }

  async drawBreakdown(signal) {
    const tag = this.tags.find(({ name }) => name === this.by);
    if (!tag) return h("p.muted", null, "Choose a tag to see how the audience divides.");
    const parameters = { audience: this.condition, by: this.by, buckets: BREAKDOWN_BUCKETS };
    return get("audience/breakdown", parameters, signal).then(
      (reply) => breakdownBars(reply, tag),
      () => h("p.muted", null, "It appears once the audience can be counted."),
    );
  }

  draw() {
    const onchange = ({ target }) => {
      remember({ by: (this.by = target.value) });
      this.breakdown.load();
    };
    const by = select([["", "Choose a tag…"], ...tagChoices(this.tags)], this.by, {
      "aria-label": "Break down by",
      onchange,
    });
    const control = h(
      "details.small",
      { open: Boolean(this.holdout.value) },
      h("summary.muted", null, "Hold out a control group"),
      h("div.fields", null, field("Percent", this.holdout), field("Campaign", this.campaign)),
    );
    const left = [
      card("Rules", null, this.rules),
      card(
        "Condition",
        copyButton(() => this.condition),
        this.text,
        this.mistake,
      ),
      card("Sample members", null, this.sample),
    ];
    const right = [
      h("div.size", null, card("Audience size", null, this.size, this.download, control)),
      card("Breakdown", null, by, this.breakdown),
    ];
    return h("div.builder", null, h("div.stack", null, left), h("div.stack.result", null, right));
  }
}

export async function audienceView(state, project) {
  const builder = new Builder(
    state,
    project,
    (await get("audience/count", { "include-suppressed": true })).count,
  );
  const onchange = ({ target }) => (location.hash = link("audience", { q: target.value }));
  const saved = project.audiences.map(({ name, condition }) => [condition, name]);
  const start =
    saved.length > 0 &&
    select([["", "Start from a saved audience…"], ...saved], state.q, {
      "aria-label": "Saved audiences",
      onchange,
    });
  return [
    heading("Audience builder", "Choose users by any mix of tags. The count follows as you go.", start),
    builder.draw(),
  ];
}
