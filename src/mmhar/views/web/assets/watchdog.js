// Says, by this page's own clock, when mmhar has stopped sending, and gets the page back when it returns.
const STALE_MS = 3500;
const HOPELESS_MS = 15000; // By then, a socket that still claims to be open is dead.
const ASK_EVERY_MS = 2000;

export default {
  props: { beat: Number, title: String, advice: String },
  data: () => ({ heard: Date.now(), stale: false }),
  template: `
    <div><div v-if="stale" class="notice lost" role="alert">
      <b>No contact with mmhar since {{ new Date(heard).toLocaleTimeString("en-GB") }}.</b>
      {{ advice }} Trying to reconnect…
    </div></div>`,
  watch: {
    beat() {
      this.heard = Date.now();
      this.check();
    },
    title() {
      this.check();
    },
  },
  mounted() {
    this.asked = 0;
    // Browsers slow a background tab's timers to one a minute, but not a worker's.
    const ticker = new Blob(["setInterval(() => postMessage(0), 500)"], { type: "text/javascript" });
    this.worker = new Worker(URL.createObjectURL(ticker));
    this.worker.onmessage = this.check;
    navigator.locks?.request("mmhar", { mode: "shared" }, () => new Promise(() => {})); // Keeps the tab awake.
    this.check();
  },
  methods: {
    check() {
      // After a timeout NiceGUI reloads, which would swap a standing alarm for the browser's error page.
      if (window.socket?.connected) window.socket.io.timeout(false);
      const silence = Math.abs(Date.now() - this.heard);
      this.stale = silence > STALE_MS;
      document.body.classList.toggle("stale", this.stale);
      const title = this.stale ? `No contact · ${this.title}` : this.title;
      if (document.title !== title) document.title = title;
      if (this.stale && Math.abs(Date.now() - this.asked) > ASK_EVERY_MS) this.reconnect(silence);
    },
    async reconnect(silence) {
      this.asked = Date.now();
      const answer = await fetch("/alive", { signal: AbortSignal.timeout(ASK_EVERY_MS) }).catch(() => null);
      const isBack = answer !== null && answer.status < 500;
      if (isBack && this.stale && (!window.socket.connected || silence > HOPELESS_MS)) {
        this.asked = Date.now() + ASK_EVERY_MS; // Leaves the new page some time to arrive.
        location.reload();
      }
    },
  },
};
