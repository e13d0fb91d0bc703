// Signs in, and shows the view that the address names: #/SITE/VIEW/DETAIL.

import { Failure, key, request, signIn } from "./core/api.js";
import { h } from "./core/dom.js";
import { keepLoaded } from "./core/loading.js";
import { dismissFailure, notify } from "./core/notices.js";
import { measureBanners, showHeader } from "./core/shell.js";
import { Site } from "./core/site.js";
import { healthView } from "./views/health.js";
import { historyView } from "./views/history.js";
import { showLessonBar } from "./views/lessons.js";
import { liveView } from "./views/live.js";
import { planView } from "./views/plan.js";
import { reportsView } from "./views/reports.js";
import { settingsView } from "./views/settings.js";
import { setupView } from "./views/setup.js";
import { surveyView } from "./views/survey.js";
import { newSiteView, noSiteView, signInView, whySignInFailed } from "./views/welcome.js";

const VIEWS = [
  { name: "live", title: "Live", show: liveView, allowed: () => true },
  { name: "survey", title: "Survey", show: surveyView, allowed: (site) => site.may("learn") },
  { name: "plan", title: "Plan", show: planView, allowed: (site) => site.may("admin") },
  { name: "history", title: "History", show: historyView, allowed: () => true },
  { name: "reports", title: "Reports", show: reportsView, allowed: () => true },
  { name: "health", title: "Health", show: healthView, allowed: (site) => site.may("read") },
  { name: "settings", title: "Settings", show: settingsView, allowed: () => true },
  { name: "setup", title: "Get started", show: setupView, allowed: (site) => site.may("admin"), unlisted: true },
];

const main = document.getElementById("main");
let site = null;
let visit = new AbortController();

function route() {
  visit.abort();
  dismissFailure();
  const { signal } = (visit = new AbortController());
  const token = location.hash.match(/^#sign-in=(.+)/)?.[1];
  const failure = location.hash.match(/^#sign-in-failed=(.+)/)?.[1];
  if (token || failure) history.replaceState(null, "", location.pathname);
  if (failure) notify(whySignInFailed(failure), { bad: true });
  keepLoaded(signal, async () => {
    try {
      if (token) await useLink(token);
      if (key.get()) await enter(signal);
      else await askToSignIn(signal);
    } catch (error) {
      if (error.status !== 401) throw error;
      key.forget();
      await askToSignIn(signal, "You were signed out, since your key or sign-in has expired or was revoked.");
    }
  });
}

async function askToSignIn(signal, reason) {
  showAlone(signInView(await request("GET", "v1/sign-in", { signal }), route, reason));
}

async function useLink(token) {
  try {
    await signIn(token);
    leaveSite();
  } catch (error) {
    if (error.passing) throw error;
    if (!key.get()) notify("That link has been used, or is over an hour old.", { bad: true });
  }
}

async function enter(signal) {
  const [, siteName, viewName, detail] = location.hash.split("/");
  if (!site || site.name !== siteName) {
    const me = await request("GET", "v1/me", { signal });
    const name = [siteName, localStorage.getItem("roomprint.site"), ...me.sites].find((n) => me.sites.includes(n));
    if (!name && !me.owner) return showAlone(noSiteView(me, route));
    if (!name || (me.owner && location.hash === "#new-site")) return showAlone(newSiteView(me));
    leaveSite();
    localStorage.setItem("roomprint.site", name);
    site = new Site(name, me);
    site.addEventListener("refused", () => (leaveSite(), route()));
    main.replaceChildren(h("p.loading", "Loading…"));
  }
  await site.ready;
  if (signal.aborted) return;
  const views = VIEWS.filter((view) => view.allowed(site));
  const named = (name) => views.find((view) => view.name === name);
  const view = named(viewName) ?? (site.roomsLearned().length < 2 ? named("setup") : null) ?? views[0];
  if (view.name !== viewName || site.name !== siteName) history.replaceState(null, "", site.link(view.name));
  const frame = () => (showHeader(site, views, view), (document.title = `${view.title} · ${site.title}`));
  site.on("changed", signal, frame);
  frame();
  show(view.show(site, signal, detail));
  showLessonBar(site, signal);
}

function showAlone(content) {
  leaveSite();
  showHeader();
  document.title = "roomprint";
  show(content);
}

function show(content) {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  main.replaceChildren(content);
  (main.querySelector("[autofocus]") ?? main).focus();
  scrollTo(0, 0);
}

function leaveSite() {
  site?.close();
  site = null;
}

// Handlers just let a failed request throw; it ends here.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof Failure || reason.name === "AbortError") event.preventDefault();
  if (reason.name !== "AbortError") notify(reason.message, { bad: true });
});
addEventListener("hashchange", route);
measureBanners();
route();
