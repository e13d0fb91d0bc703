// The server shows a key only once, so this tab remembers those that it made for scanners, as long as they work.

const slot = (siteName) => `roomprint.made-keys.${siteName}`;
const stored = (siteName) => JSON.parse(sessionStorage.getItem(slot(siteName)) ?? "[]");
const store = (siteName, keys) => sessionStorage.setItem(slot(siteName), JSON.stringify(keys));

export function rememberKey(siteName, { id, created, rights, secret }) {
  store(siteName, [...stored(siteName), { id, created, rights, secret }]);
}

/** The secret of a remembered key with this right, if there is one. */
export function madeKey(site, right) {
  return stored(site.name).find(({ rights }) => rights.includes(right))?.secret;
}

export async function forgetRevokedKeys(site) {
  const checked = stored(site.name);
  if (!checked.length) return;
  const valid = await site.get("keys");
  const same = (key) => (other) => key.id === other.id && key.created === other.created;
  const revoked = checked.filter((key) => !valid.some(same(key)));
  const kept = stored(site.name).filter((key) => !revoked.some(same(key)));
  store(site.name, kept);
}
