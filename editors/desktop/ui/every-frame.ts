// Runs in the window's page and in each project's, to make a web view behave like an app.

// Away from text, the web view's menu offers only Back and Reload, which mean nothing here.
addEventListener("contextmenu", (event) => {
  const onText = event.target instanceof Element && event.target.closest("input, textarea, a[target]");
  if (!onText && !getSelection()?.toString()) event.preventDefault();
});

// WebKitGTK leaves these keys to the app.
if (navigator.userAgent.includes("Linux")) {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || !event.ctrlKey || event.altKey || event.key.toLowerCase() !== "z") return;
    event.preventDefault();
    // eslint-disable-next-line @typescript-eslint/no-deprecated -- nothing else reaches the undo stack
    document.execCommand(event.shiftKey ? "redo" : "undo");
  });
}
