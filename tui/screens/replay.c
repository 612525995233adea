#include "tui/screens/replay.h"

#include <stdio.h>

#include "core/event/describe.h"
#include "core/pack/verify.h"
#include "core/util/clock.h"
#include "core/util/units.h"
#include "tui/dialogs/details.h"
#include "tui/model/player.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/prompts_cover.h"
#include "tui/screens/prompts_draw.h"
#include "tui/screens/review.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/editor.h"

#define SEEK_NS (5 * NS_PER_SECOND)
#define JUMPS 10
#define CAPTION_BYTES_MAX 1024
#define SPEED_MIN (-2)
#define SPEED_MAX 6

struct seek_bar {
	struct rect track;
	char *marks; /* One for each column of the track. */
	uint64_t note_changes;
};

/* A later mark covers an earlier one in the same column. */
enum { MARK_NONE, MARK_NOTE, MARK_DENIAL, MARK_ALERT };

static int column_of(const struct seek_bar *self, const struct player *player, int64_t time)
{
	double share =
		(double)player_position(player, time) / (double)MAX(player_length(player), 1);

	return MIN((int)(share * self->track.width), self->track.width - 1);
}

static int64_t seek_bar_position_at(const struct seek_bar *self, const struct player *player, int x)
{
	return player_length(player) / MAX(self->track.width - 1, 1) *
	       MIN(MAX(x - self->track.x, 0), self->track.width);
}

static void place_marks(struct seek_bar *self, const struct player *player)
{
	const struct timeline *timeline = &player->model->timeline;
	const struct timeline_totals totals = timeline_totals(timeline);

	free(self->marks);
	self->marks = xcalloc((size_t)self->track.width, 1);
	self->note_changes = timeline->note_changes;
	for (size_t i = 0; i < timeline->note_count; i++)
		self->marks[column_of(
			self, player,
			timeline_time_of(timeline, notes_moment(timeline, &timeline->notes[i])))] =
			MARK_NOTE;
	for (size_t i = 0; i < totals.moments; i++)
		if (timeline->moments[i].denied)
			self->marks[column_of(self, player, timeline->moments[i].time)] =
				MARK_DENIAL;
	for (size_t i = 0; i < totals.alerts; i++)
		self->marks[column_of(self, player, timeline->alerts[i].time)] = MARK_ALERT;
}

static void draw_track(const struct seek_bar *self, const struct player *player,
		       struct row_writer *out)
{
	static const char *const signs[] = { NULL, "n", "x", "!" };
	bool unicode = out->canvas->traits.unicode;
	int here = column_of(self, player, player->time);

	for (int x = 0; x < self->track.width; x++) {
		int mark = (unsigned char)self->marks[x];

		if (x == here)
			row_text(out, LOOK_FOCUS, glyph(out->canvas, GLYPH_LIVE));
		else if (mark)
			row_text(out, mark == MARK_NOTE ? LOOK_WAITING : LOOK_DENIED, signs[mark]);
		else if (x < here)
			row_text(out, LOOK_FOCUS, unicode ? "━" : "=");
		else
			row_text(out, LOOK_BORDER, unicode ? "─" : "-");
	}
}

static const char *as_clock(char out[32], int64_t position, int64_t length)
{
	intmax_t seconds = position / NS_PER_SECOND;

	if (length >= 3600 * NS_PER_SECOND)
		snprintf(out, 32, "%jd:%02jd:%02jd", seconds / 3600, seconds / 60 % 60,
			 seconds % 60);
	else if (length >= 60 * NS_PER_SECOND)
		snprintf(out, 32, "%02jd:%02jd", seconds / 60, seconds % 60);
	else
		snprintf(out, 32, "%02jd.%jds", seconds,
			 (intmax_t)(position / (NS_PER_SECOND / 10) % 10));
	return out;
}

static void seek_bar_draw(struct seek_bar *self, const struct player *player,
			  struct row_writer *out)
{
	int64_t length = player_length(player);
	char now[32], total[32], speed[16];

	snprintf(speed, sizeof(speed), player->speed < 0 ? "1/%dx" : "%dx",
		 1 << abs(player->speed));
	row_text(out, player->playing ? LOOK_ALLOWED : LOOK_WAITING,
		 player->playing ? " playing " : " paused  ");
	row_printf(out, LOOK_TEXT, "%s ",
		   as_clock(now, player_position(player, player->time), length));
	row_right(out, LOOK_FAINT, 0, " %4s %-10s ", speed,
		  player->skips_idle ? "skips idle" : "real time");
	row_right(out, LOOK_TEXT, 0, " %s", as_clock(total, length, length));
	if (out->right - out->x < 2)
		return;
	if (self->track.width != out->right - out->x ||
	    self->note_changes != player->model->timeline.note_changes) {
		self->track.width = out->right - out->x;
		place_marks(self, player);
	}
	self->track = (struct rect){ out->x, out->y, self->track.width, 1 };
	draw_track(self, player, out);
}

struct replay {
	struct ui_view view;
	struct model model;
	struct pane_group panes;
	struct player player;
	struct seek_bar seek_bar;
	struct prompt_bar prompts;
	struct error index_error;
	struct verification verification;
	char *summary;
	bool has_index, ready;
	int64_t first_seq, captioned;
	struct buffer caption;
};

static void update_caption(struct replay *self)
{
	struct error unused;
	scoped_event *event =
		self->captioned == self->model.timeline.seq
			? NULL
			: journal_find(self->model.session->dir, self->model.timeline.seq, &unused);

	self->captioned = self->model.timeline.seq;
	if (!event)
		return;
	buffer_truncate(&self->caption, 0);
	buffer_printf(&self->caption, "%s ", journal_event_name(event));
	event_describe_in(&self->caption, event, self->model.session->pack);
	buffer_truncate(&self->caption, CAPTION_BYTES_MAX);
}

/* The caption is on the terminal's lower border, so that the terminal keeps its size. */
static void draw_caption(struct replay *self)
{
	const struct timeline *timeline = &self->model.timeline;
	const struct rect box = self->panes.boxes[PANE_ASSISTANT];
	struct row_writer out = frame_lower_edge(&self->view.app->canvas, box);

	if (!box.width)
		return;
	/* A prompt covers the two rows above the bar. */
	if (timeline->prompt_count)
		out.y = MIN(out.y, self->view.app->height - 5);
	update_caption(self);
	row_printf(&out, LOOK_STRONG, " %jd/%jd ", (intmax_t)timeline->seq,
		   (intmax_t)timeline_totals(timeline).seq);
	if (notes_are_on(timeline, timeline->seq))
		row_text(&out, LOOK_WAITING, "noted ");
	row_printf(&out, LOOK_TEXT, "%s ", buffer_text(&self->caption));
}

static void draw(struct ui_view *view, struct rect area)
{
	struct replay *self = (struct replay *)view;
	const struct timeline *timeline = &self->model.timeline;
	struct row_writer out;

	if (!self->ready) {
		out = row_start(&view->app->canvas, area, 0, LOOK_HEADER);
		row_printf(&out, LOOK_TEXT, " Reading the journal: %jd events",
			   (intmax_t)timeline->seq);
		return;
	}
	pane_group_draw(&self->panes, area);
	draw_caption(self);
	self->prompts.shown.id = timeline->prompt_count ? timeline->prompts[0].id : 0;
	area.height++;
	if (!view->app->cover_rows)
		prompts_draw(&self->prompts, area, PAUSE_BAR_NONE);
}

static void overlay(struct ui_view *view, struct rect screen)
{
	struct replay *self = (struct replay *)view;
	struct row_writer out;

	if (!self->ready || view->app->message ||
	    (view->app->top != view && !view->app->top->ops->floats))
		return;
	out = row_start(&view->app->canvas, screen, screen.height - 2, LOOK_TEXT);
	seek_bar_draw(&self->seek_bar, &self->player, &out);
}

static void footer(struct ui_view *view, struct row_writer *out)
{
	struct replay *self = (struct replay *)view;

	if (pane_group_hint_scrollback(&self->panes, out))
		return;
	app_hint(view->app, out, ACT_HELP);
	app_hint_key(out, view->app->settings->keymap.keys[ACT_PLAY][0],
		     self->player.playing ? "pause" : "play ");
	app_hint(view->app, out, ACT_STEP, ACT_LATER, ACT_NEXT_ALERT, ACT_REVIEW, ACT_ANNOTATE,
		 ACT_QUIT, ACT_FASTER, ACT_GO_TO, ACT_NEXT_PANE, ACT_ZOOM, ACT_IDLE, ACT_NOTES);
}

static void go_to(void *context, int64_t seq)
{
	struct replay *self = context;

	while (self->view.app->top != &self->view)
		app_pop(self->view.app);
	player_play(&self->player, false);
	if (seq)
		player_go_to_event(&self->player, seq);
}

static void go_to_alert(struct replay *self, bool forward)
{
	int64_t seq = timeline_next_alert_or_denial(&self->model.timeline, forward);

	go_to(self, seq);
	if (!seq)
		app_message(self->view.app, LOOK_TEXT, "There is no %s alert or denial",
			    forward ? "later" : "earlier");
}

/* Parses "1:02:03", "2:03", or a duration as profiles write it. */
static bool parse_time(const char *text, uint64_t *seconds)
{
	struct error unused;

	if (!strchr(text, ':'))
		return units_parse_time(text, seconds, &unused) == 0;
	*seconds = 0;
	for (char *end; *seconds < UINT32_MAX; text = end + 1) {
		*seconds = *seconds * 60 + MIN(strtoul(text, &end, 10), UINT32_MAX);
		if (end == text || *end != ':')
			return end != text && !*end;
	}
	return false;
}

static void on_destination(struct editor *editor, const char *text)
{
	struct replay *self = editor->owner;
	uint64_t number;

	if (!text || !*text)
		return;
	if (text_number(text, INT64_MAX, &number))
		go_to(self, MAX((int64_t)number, 1));
	else if (units_parse_decimal(text, "%", &number) && text_ends(text, "%"))
		player_go_to_position(&self->player,
				      (int64_t)((double)player_length(&self->player) *
						(double)MIN(number, 100000) / 100000));
	else if (parse_time(text, &number))
		player_go_to_position(&self->player,
				      (int64_t)MIN(number, UINT32_MAX) * NS_PER_SECOND);
	else
		app_message(self->view.app, LOOK_WARNING,
			    "Type an event such as 120, a time such as 2:30, or 40%%");
}

/* Returns the event under the cursor, or else the latest one. */
static int64_t chosen_event(struct replay *self)
{
	struct pane *list = pane_group_list(&self->panes);
	int64_t seq = list ? pane_event(list) : 0;

	return seq ? seq : self->model.timeline.seq;
}

static void seek(struct replay *self, enum act act)
{
	struct player *player = &self->player;
	int64_t distance =
		act == ACT_LATER || act == ACT_EARLIER ? SEEK_NS : player_length(player) / JUMPS;
	int64_t seq = self->model.timeline.seq;

	if (act == ACT_STEP || act == ACT_STEP_BACK)
		go_to(self, act == ACT_STEP ? seq + 1 : seq - 1);
	else if (act == ACT_START || act == ACT_END)
		go_to(self, act == ACT_START ? 1 : timeline_totals(&self->model.timeline).seq);
	else if (act == ACT_NEXT_ALERT || act == ACT_PREVIOUS_ALERT)
		go_to_alert(self, act == ACT_NEXT_ALERT);
	else if (act == ACT_GO_TO_ROW)
		go_to(self, chosen_event(self));
	else
		player_go_to_position(
			player,
			player_position(player, player->time) +
				(act == ACT_LATER || act == ACT_JUMP ? distance : -distance));
}

static void replay_act(struct replay *self, enum act act)
{
	struct player *player = &self->player;

	if (act == ACT_GO_TO || act == ACT_ANNOTATE || act == ACT_NOTES)
		player_play(player, false);
	if (act == ACT_PLAY)
		player_play(player, !player->playing);
	else if (act == ACT_FASTER || act == ACT_SLOWER)
		player->speed = act == ACT_FASTER ? MIN(player->speed + 1, SPEED_MAX)
						  : MAX(player->speed - 1, SPEED_MIN);
	else if (act == ACT_IDLE)
		player->skips_idle = !player->skips_idle;
	else if (act == ACT_GO_TO)
		editor_open(self->view.app,
			    &(struct editor){ "Go to event, time or %:", .done = on_destination,
					      .owner = self });
	else if (act == ACT_ANNOTATE)
		notes_write(&self->model, (struct note_event){ .event = chosen_event(self) },
			    "Note on this event:", ACT_NONE);
	else if (act == ACT_NOTES)
		notes_list(&self->model);
	else if (act != ACT_UNFOLD)
		seek(self, act);
	else if (pane_group_list(&self->panes))
		pane_act(pane_group_list(&self->panes), ACT_FOLD);
}

static bool offers(enum act act)
{
	return act != ACT_SHELL && act != ACT_FOLD &&
	       (act < ACT_CHECKPOINTS || act > ACT_NEXT_SESSION);
}

static void session_act(struct replay *self, enum act act)
{
	if (act == ACT_REVIEW || act == ACT_CAPABILITIES || act == ACT_SCROLL)
		player_play(&self->player, false);
	if (act == ACT_REVIEW)
		review_show(&self->model, true);
	else if (act == ACT_CAPABILITIES)
		details_capabilities(&self->model);
	else if (act == ACT_REDRAW)
		screen_repaint();
	else if (offers(act))
		pane_group_show(&self->panes, act);
}

static void act(struct ui_view *view, enum act act)
{
	struct replay *self = (struct replay *)view;
	struct terminal_pane *terminal = pane_group_terminal(&self->panes);
	struct pane *list = pane_group_list(&self->panes);

	if (!self->ready && act != ACT_QUIT)
		return;
	if (act == ACT_OPEN || act == ACT_SEARCH)
		player_play(&self->player, false);
	if (terminal && terminal->scrolling && bindings[act].group == GROUP_LIST)
		terminal_act(terminal, act);
	else if (bindings[act].group == GROUP_REPLAY)
		replay_act(self, act);
	else if (bindings[act].group == GROUP_SESSION)
		session_act(self, act);
	else if (act == ACT_QUIT)
		app_quit(view->app);
	else if (act == ACT_BACK && !(list && list->filter))
		pane_group_focus(&self->panes, PANE_ASSISTANT);
	else if (list)
		pane_act(list, act);
	else if (act == ACT_OPEN)
		details_event(&self->model, self->model.timeline.seq);
}

static bool on_input(struct ui_view *view, const struct input *input)
{
	struct replay *self = (struct replay *)view;

	if (!self->ready)
		return false;
	app_clear_message(view->app); /* A message would cover the seek bar. */
	if (input->kind != INPUT_MOUSE || (input->button & ~MOUSE_MOVED) || !input->on ||
	    !rect_holds(self->seek_bar.track, input->x, input->y))
		return pane_group_input(&self->panes, input);
	player_go_to_position(&self->player,
			      seek_bar_position_at(&self->seek_bar, &self->player, input->x));
	return true;
}

static void update(struct ui_view *view)
{
	struct replay *self = (struct replay *)view;
	struct terminal_pane *terminal = &self->panes.assistant;

	pane_group_arrange(&self->panes);
	if (self->player.playing || self->captioned != self->model.timeline.seq)
		terminal->scrolling = terminal->selecting = false;
	if (self->ready || !self->has_index || !self->model.caught_up)
		return;
	self->ready = terminal->attachment->pipes = true;
	/* Output to a pipe has no terminal size, so it is wrapped to fit the pane. */
	for (size_t i = 0; i < self->model.timeline.run_period_count; i++)
		terminal->attachment->pipes &= self->model.timeline.run_periods[i].headless;
	if (*self->index_error.message)
		app_message(view->app, LOOK_WARNING, "%s", self->index_error.message);
	player_go_to_event(&self->player, self->first_seq);
	player_play(&self->player, !self->first_seq);
}

static void open_recording_index(void *context)
{
	struct replay *self = context;

	recording_index_open(&self->player.index, self->model.session->dir, &self->index_error);
}

static void on_recording_index_open(void *context)
{
	struct replay *self = context;

	self->has_index = true;
	app_update(self->view.app);
}

static void verify(void *context)
{
	struct replay *self = context;
	struct error err;

	self->summary = verify_session(&self->verification, self->model.session, &err) < 0
				? xasprintf("is unchecked: %s", err.message)
				: verification_summary(&self->verification);
}

/* The header omits the ordinary result, which is that the session verifies. */
static void on_verified(void *context)
{
	struct replay *self = context;

	if (self->model.is_closing || text_equal(self->summary, "verifies"))
		return;
	self->model.verification = self->summary;
	self->model.fails_verification = self->verification.problem != NULL;
	app_redraw(self->view.app);
}

static void release(struct ui_view *view)
{
	struct replay *self = (struct replay *)view;

	model_close(&self->model);
	verification_free(&self->verification);
	free(self->summary);
	player_free(&self->player);
	pane_group_free(&self->panes);
	free(self->seek_bar.marks);
	buffer_free(&self->caption);
	free(self);
}

int replay_run(const struct settings *settings, const struct session *session, int64_t seq,
	       struct error *err)
{
	static const struct view_ops ops = {
		.groups = { GROUP_REPLAY, GROUP_LIST, GROUP_SESSION },
		.draw = draw,
		.footer = footer,
		.input = on_input,
		.act = act,
		.help = dialog_help,
		.update = update,
		.free = release,
		.offers = offers,
		.overlay = overlay,
	};
	scoped_app app = { 0 };
	struct replay *self;

	if (app_open(&app, settings, err) < 0)
		return -1;
	self = xcalloc(1, sizeof(*self));
	self->first_seq = seq;
	self->prompts.queue = (struct prompt_queue){ &app, .model = &self->model };
	prompts_cover(&app);
	pane_group_init(&self->panes, &self->model);
	app_push(&app, &self->view, &ops);
	if (model_open(&self->model, &app, session, err) < 0)
		return -1;
	self->model.timeline.keeps_steps = true;
	self->model.go_to = go_to;
	self->model.player = self;
	self->panes.assistant.attachment = attachment_new(&self->model, NULL, false);
	self->player = (struct player){ &self->model, self->panes.assistant.attachment,
					.skips_idle = true };
	workers_run(self->model.worker, open_recording_index, on_recording_index_open, self);
	workers_run(self->model.task_worker, verify, on_verified, self);
	app_run(&app);
	return 0;
}
