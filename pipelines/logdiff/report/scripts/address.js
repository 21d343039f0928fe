// The view state is kept in the URL's fragment, so that every view has a link.
import { useEffect, useState } from "preact/hooks";

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Return a link to `address`, without its empty parameters. */
export const buildLink = (address) =>
  `#${new URLSearchParams(Object.entries(address).filter(([, value]) => value))}`;

/** Return a link to the current address with `changes` applied. */
export const buildRelativeLink = (changes) => buildLink({ ...readAddress(), ...changes });

export function navigate(changes) {
  location.hash = buildRelativeLink(changes);
}

/** Like `navigate`, but adds no history entry: for text inputs and sliders. */
export function replaceAddress(changes) {
  history.replaceState(null, "", location.href.split("#")[0] + buildRelativeLink(changes));
  dispatchEvent(new Event("hashchange"));
}

export function useAddress() {
  const [address, setAddress] = useState(readAddress);
  useEffect(() => {
    const update = () => setAddress(readAddress());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return address;
}
