// The bar with the site's name and the views.

import { h, update } from "./dom.js";
import { icon } from "./icons.js";
import { select } from "./widgets.js";

export function showHeader(site, views, current) {
  const brand = h("span.brand", h("img", { src: "page/icon.svg", alt: "" }), "roomprint");
  const link = ({ name, title }) =>
    h("a", { href: site.link(name), "aria-current": name === current.name ? "page" : null }, icon(name), title);
  const listed = views?.filter((view) => !view.unlisted);
  update(
    document.getElementById("header"),
    brand,
    site && [h("nav", { "aria-label": "Views" }, listed.map(link)), siteChooser(site)],
  );
}

/** Styles leave room for the banners, whose height is in `--banners`. */
export function measureBanners() {
  const banners = [...document.querySelectorAll("#banners, #lessons")];
  const height = () => banners.reduce((sum, banner) => sum + banner.offsetHeight, 0);
  const observer = new ResizeObserver(() => document.documentElement.style.setProperty("--banners", `${height()}px`));
  for (const banner of banners) observer.observe(banner);
}

function siteChooser({ name, title, me }) {
  if (me.sites.length < 2) return h("span.site", title);
  const onchange = ({ target }) => (location.hash = `#/${target.value}`);
  const options = me.sites.map((other) => [other, me.titles[other]]);
  return select(options, name, { key: name, class: "site", "aria-label": "Site", onchange });
}
