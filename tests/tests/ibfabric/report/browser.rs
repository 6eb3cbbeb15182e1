//! One headless Chromium for all tests, driven by its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ib_tests::installed;
use serde_json::{Value, json};

/// This limit only keeps a hung browser from hanging the test.
const PATIENCE: Duration = Duration::from_secs(120);

/// Chromium reads descriptor 3, writes 4, and ends when they close, as they do when the tests end.
const LAUNCH: &str = r#"profile=$1; shift
"$@" --user-data-dir="$profile" 3<&0 4>&1 >/dev/null 2>&1; rm -rf "$profile""#;

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
                     --disable-sync --disable-background-networking --disable-component-update";

static BROWSER: LazyLock<Mutex<Browser>> = LazyLock::new(|| Mutex::new(Browser::start()));

pub(crate) struct Browser {
    child: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    session: Value,
    calls: u64,
}

impl Browser {
    fn start() -> Self {
        let profile = tempfile::tempdir().unwrap().keep();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).arg(&profile).arg(installed("chromium", "chromium"));
        // Chromium will not start its sandbox as root.
        let is_root = profile.metadata().unwrap().uid() == 0;
        command.args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (out, (sender, messages)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            for message in BufReader::new(out).split(0).map_while(Result::ok) {
                sender.send(serde_json::from_slice(&message).unwrap()).unwrap();
            }
        });
        let mut browser =
            Self { child, messages, events: Vec::new(), session: Value::Null, calls: 0 };
        let mut tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        tab["flatten"] = true.into();
        browser.session = browser.call("Target.attachToTarget", tab)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Waits for its turn at the browser, and opens a page in a window of this width.
    pub(crate) fn open(page: &Path, address: &str, width: u32) -> MutexGuard<'static, Self> {
        let mut browser = BROWSER.lock().unwrap_or_else(PoisonError::into_inner);
        let size =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", size);
        browser.colours("light");
        browser.events.clear();
        // Use a new query string, because a change of the fragment alone would not reload the page.
        let url = format!("file://{}?{}{address}", page.display(), browser.calls);
        browser.call("Page.navigate", json!({ "url": url }));
        browser.wait_for(|event| event["method"] == "Page.loadEventFired");
        while browser.value("document.body.classList.contains('ready')") != true {}
        browser
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("Chromium answers");
        let is_error = message["method"] == "Runtime.exceptionThrown"
            || message["params"]["entry"]["level"] == "error";
        assert!(!is_error && message["error"].is_null(), "{message:#}");
        message
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) {
        while !self.events.iter().any(&is_it) {
            let event = self.receive();
            self.events.push(event);
        }
        self.events.clear();
    }

    /// The value of an expression, once the page has drawn what came before.
    pub(crate) fn value(&mut self, expression: &str) -> Value {
        let drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
        let expression = format!("{drawn}.then(() => {expression})");
        let params =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        let mut result = self.call("Runtime.evaluate", params);
        assert!(result["exceptionDetails"].is_null(), "{expression}: {result:#}");
        result["result"]["value"].take()
    }

    /// A function's value for each element that a selector finds.
    pub(crate) fn each(&mut self, selector: &str, function: &str) -> Vec<Value> {
        let all = format!("[...document.querySelectorAll({selector:?})].map({function})");
        serde_json::from_value(self.value(&all)).unwrap()
    }

    /// The visible text of each element that a selector finds, on one line.
    pub(crate) fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.each(selector, r"e => (e.innerText ?? '').replace(/\s+/g, ' ').trim()");
        serde_json::from_value(texts.into()).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_says(&mut self, selector: &str, parts: &[&str]) {
        let text = self.texts(selector).join(" | ");
        for part in parts {
            assert!(text.contains(part), "no {part:?} in {selector}: {text}");
        }
    }

    /// Whether there are such elements, and each is on the screen and not covered.
    pub(crate) fn shows(&mut self, selector: &str) -> bool {
        let is_on_top = "e => { const box = e.getBoundingClientRect(); \
                         return e.contains(document.elementFromPoint(box.x + 8, box.y + box.height / 2)) }";
        let all = self.each(selector, is_on_top);
        !all.is_empty() && all.iter().all(|is_shown| is_shown == true)
    }

    /// Scrolls to the first such element with this text, and gives points at its start and end.
    fn locate(&mut self, selector: &str, text: &str) -> Value {
        self.value(&format!(
            "{{ const e = [...document.querySelectorAll({selector:?})].find(e => e.textContent.includes({text:?})); \
             e.scrollIntoView({{ block: 'nearest' }}); const boxes = [...e.getClientRects()]; \
             return [[boxes[0], 'left'], [boxes.at(-1), 'right']] \
             .map(([box, side]) => ({{ x: box[side], y: box.top + box.height / 2 }})) }}"
        ))
    }

    fn mouse(&mut self, kind: &str, point: &Value) {
        self.nth_mouse(kind, point, 1);
    }

    /// `count` says which click of a double or triple click it is.
    fn nth_mouse(&mut self, kind: &str, point: &Value, count: u8) {
        let (x, y) = (&point["x"], &point["y"]);
        let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": count });
        self.call("Input.dispatchMouseEvent", event);
    }

    pub(crate) fn click(&mut self, selector: &str, text: &str) {
        let mut point = self.locate(selector, text)[0].take();
        point["x"] = (point["x"].as_f64().unwrap() + 4.0).into();
        self.mouse("mousePressed", &point);
        self.mouse("mouseReleased", &point);
    }

    /// Returns what is then selected, and how far the page has scrolled meanwhile.
    pub(crate) fn triple_click(&mut self, selector: &str, text: &str) -> (String, f64) {
        let mut point = self.locate(selector, text)[0].take();
        point["x"] = (point["x"].as_f64().unwrap() + 4.0).into();
        let before = self.value("scrollY").as_f64().unwrap();
        for count in 1..=3 {
            self.nth_mouse("mousePressed", &point, count);
            self.nth_mouse("mouseReleased", &point, count);
            self.value("0");
        }
        let selected = self.value("String(getSelection())").as_str().unwrap().trim().to_owned();
        (selected, self.value("scrollY").as_f64().unwrap() - before)
    }

    /// Drags the mouse over an element, and returns what that selects.
    pub(crate) fn select(&mut self, selector: &str, text: &str) -> Value {
        let points = self.locate(selector, text);
        self.mouse("mousePressed", &points[0]);
        self.mouse("mouseMoved", &points[1]);
        self.mouse("mouseReleased", &points[1]);
        self.value("String(getSelection())")
    }

    pub(crate) fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Backspace" => (8, ""),
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" | "ArrowLeft" => (0, ""),
            character => (0, character),
        };
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event =
                json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types over what is in the search box, a key at a time.
    pub(crate) fn search(&mut self, text: &str) {
        self.value("document.activeElement.blur()");
        "/".chars().chain(text.chars()).for_each(|key| self.press(&key.to_string()));
    }

    pub(crate) fn back(&mut self) {
        self.value(
            "new Promise(done => { addEventListener('hashchange', () => done()); history.back() })",
        );
    }

    pub(crate) fn colours(&mut self, scheme: &str) {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.call("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Prints, and returns the text of each page on one line.
    pub(crate) fn print(&mut self) -> Vec<String> {
        let pdf = self.call("Page.printToPDF", json!({}));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, pdf["data"].as_str().unwrap()).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", r#"base64 -d "$1" | "$0" -raw - -"#]);
        let output = command.arg(installed("pdftotext", "poppler-utils")).arg(file.path()).output();
        let text = String::from_utf8(output.unwrap().stdout).unwrap();
        text.split('\x0c').map(|page| Vec::from_iter(page.split_whitespace()).join(" ")).collect()
    }

    /// Clicks a button, and returns the file that it saves.
    pub(crate) fn download(&mut self, selector: &str, name: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let params =
            json!({ "behavior": "allow", "downloadPath": folder.path(), "eventsEnabled": true });
        self.call("Browser.setDownloadBehavior", params);
        self.click(selector, "");
        self.wait_for(|event| {
            event["method"] == "Browser.downloadProgress" && event["params"]["state"] == "completed"
        });
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    }
}
