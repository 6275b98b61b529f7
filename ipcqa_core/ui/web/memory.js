// What outlives a reload of this tab. A browser may deny storage to a framed page, which then only forgets.
const key = (name) => `ipcqa ${location.pathname} ${name}`;

export function remember(name, value) {
  try {
    sessionStorage.setItem(key(name), JSON.stringify(value));
  } catch {}
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(key(name)));
  } catch {
    return null;
  }
}
