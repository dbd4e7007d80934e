// Puts the page together. A section with nothing to show is null.
import { countersSection } from "./sections/counters.js";
import { el } from "./dom.js";
import { flameSection } from "./flame/section.js";
import { forksSection } from "./sections/forks.js";
import { loadModel } from "./model.js";
import { gapsSection, mergesSection } from "./sections/notes.js";
import { playbookSection } from "./sections/playbook.js";
import { searchBox } from "./sections/search.js";
import { sshSection } from "./sections/ssh.js";
import { stagesSection } from "./sections/stages.js";
import { answer, headline, jobTitle } from "./sections/summary.js";
import { tablesSection } from "./sections/tables.js";
import { themeButton } from "./theme.js";
import { timelineSection } from "./timeline/section.js";
import { tipElement } from "./tooltip.js";
import { pendingSection, waitsSection } from "./sections/waits.js";

function buildPage() {
  const model = loadModel();
  const graphs = [timelineSection(model), flameSection(model)];
  // Where there are only samples, the flame graph is the answer.
  const sections = [pendingSection(model), stagesSection(model), sshSection(), waitsSection(model),
    ...(model.path.length ? graphs : graphs.reverse()),
    countersSection(), tablesSection(model), playbookSection(), forksSection(), gapsSection(), mergesSection()];
  const links = sections.map(section =>
    section && el("a", { href: `#${section.id}` }, section.getAttribute("aria-label")));
  document.title = `${jobTitle(model.job).slice(0, 80)} · longpole`;
  const nav = el("nav", {}, el("a", { href: "#summary" }, "Summary"), ...links);
  document.body.append(
    el("div", { class: "top" }, el("b", {}, "longpole"), nav, ...searchBox(model), themeButton()),
    el("main", {}, headline(model), answer(model), ...sections),
    tipElement());
}

buildPage();
