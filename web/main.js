// Puts the page together. A section with nothing to show is null.
import { countersSection } from "./counters.js";
import { el } from "./dom.js";
import { flameSection } from "./flame_section.js";
import { forksSection } from "./forks.js";
import { loadModel } from "./model.js";
import { gapsSection, mergesSection } from "./notes.js";
import { playbookSection } from "./playbook.js";
import { searchBox } from "./search.js";
import { stagesSection } from "./stages.js";
import { answer, headline, jobTitle } from "./summary.js";
import { tablesSection } from "./tables.js";
import { themeButton } from "./theme.js";
import { timelineSection } from "./timeline_section.js";
import { tipElement } from "./tip.js";
import { waitsSection } from "./waits.js";

function buildPage() {
  const model = loadModel();
  const graphs = [timelineSection(model), flameSection(model)];
  // Where there are only samples, the flame graph is the answer.
  const sections = [stagesSection(model), waitsSection(model), ...(model.path.length ? graphs : graphs.reverse()),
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
