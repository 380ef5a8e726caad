import { button, el, field } from "../page/dom.js";
import { dialogButtons, openDialog } from "../page/notices.js";
import type { Desk, Viewer } from "./desk.js";
import { addToken } from "./placing.js";

interface Invitation {
  id: string;
  name: string;
  link: string;
}

function isLocal({ hostname }: URL | Location): boolean {
  return ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"].includes(hostname);
}

function linkBox({ name, link }: Invitation): HTMLElement {
  // A server that was not told its public URL guesses one; this page's address is known to work.
  const given = new URL(link);
  const guessed = isLocal(given) || given.hostname === location.hostname;
  const url = guessed ? new URL(given.hash, location.href) : given;
  const input = el("input", {
    readOnly: true,
    value: url.href,
    ariaLabel: `Link for ${name}`,
    onfocus: () => input.select(),
  });
  const copy = button("Copy", async () => {
    input.select();
    // Over plain HTTP there is no clipboard API.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (!isSecureContext) document.execCommand("copy");
    else await navigator.clipboard.writeText(input.value);
    copy.textContent = "Copied";
  });
  const warning =
    "These links work only on this computer. For friends elsewhere, start the server with --host and --public-url.";
  return el(
    "div",
    "link",
    el("b", {}, name),
    el("div", "actions", input, copy),
    isLocal(url) && el("small", {}, warning),
  );
}

/** Stays open, so that a whole party is invited in one go. */
export function openInvite(desk: Desk): void {
  const name = el("input", {
    required: true,
    maxLength: 256,
    autocomplete: "off",
    pattern: ".*\\S.*",
  });
  const submit = el("button", "primary", "Make link");
  const links = el("div");
  const problem = el("p", { role: "alert" });
  const form = el("form", "actions", field("Player’s name", name), submit);
  form.onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    const invitation = await desk.order<Invitation>("POST", "/viewers", {
      name: name.value.trim(),
    });
    problem.textContent = invitation ? "" : "The invitation was not made. Try again.";
    if (invitation) {
      await addToken(desk, invitation.name, invitation.id);
      links.append(linkBox(invitation));
      name.value = "";
    }
    submit.disabled = false;
    name.focus();
  };
  const advice = el(
    "p",
    {},
    "Each player gets a token on the map and a link of their own. Whoever has the link plays as them.",
  );
  openDialog("Invite players", advice, form, problem, links, dialogButtons("Done"));
}

export async function openNewLink(
  desk: Desk,
  { id, name, role }: Pick<Viewer, "id" | "name" | "role">,
): Promise<void> {
  const invitation = await desk.order<Invitation>("POST", "/viewers", { id, name, role });
  if (invitation) openDialog("A new link", linkBox(invitation), dialogButtons("Done"));
}
