// Shows markup drawn by the server, and reports gestures on its `.plot` as shares of that box.
const SLACK_PX = 5;
const DRAG_EVERY_MS = 60;

export default {
  props: { markup: String, zooms: Boolean },
  emits: ["gesture"],
  template: `<div v-html="markup" @pointerdown="press" @pointermove="move" @pointerup="release"
    @pointercancel="first = null" @wheel="wheel"></div>`,
  data: () => ({ first: null, dragging: false, sent: 0 }),
  methods: {
    press(event) {
      if (event.button !== 0 || event.target.closest(".legend")) return;
      this.first = event;
      this.dragging = false;
      this.$el.setPointerCapture(event.pointerId);
    },
    move(event) {
      if (!this.first) return;
      const far = Math.hypot(event.clientX - this.first.clientX, event.clientY - this.first.clientY) > SLACK_PX;
      this.dragging ||= far;
      if (this.dragging && event.timeStamp - this.sent > DRAG_EVERY_MS) this.report("drag", event, this.first);
    },
    release(event) {
      if (this.first) this.report(this.dragging ? "drop" : "tap", event, this.first);
      this.first = null;
    },
    wheel(event) {
      if (!this.zooms || !event.deltaY) return;
      event.preventDefault();
      if (event.timeStamp - this.sent > DRAG_EVERY_MS) this.report(event.deltaY < 0 ? "in" : "out", event, event);
    },
    report(kind, event, first) {
      const box = this.$el.querySelector(".plot")?.getBoundingClientRect();
      if (!box?.width || !box.height) return;
      const shares = (at) => [(at.clientX - box.left) / box.width, (at.clientY - box.top) / box.height];
      const moved_px = [event.clientX - first.clientX, event.clientY - first.clientY];
      this.sent = event.timeStamp;
      this.$emit("gesture", { kind, at: shares(event), start: shares(first), moved_px, id: first.timeStamp });
    },
  },
};
