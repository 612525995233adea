#include "tui/screens/replay.h"

#include <sys/param.h>

#include "core/event/describe.h"
#include "core/pack/verify.h"
#include "core/util/clock.h"
#include "core/util/units.h"
#include "tui/panes/details.h"
#include "tui/panes/pane_group.h"
#include "tui/screens/notes.h"
#include "tui/screens/prompts.h"
#include "tui/screens/review.h"
#include "tui/screens/seek_bar.h"
#include "tui/widgets/editor.h"

#define SEEK_NS (5 * NS_PER_SECOND)
#define LEAPS 10
#define CAPTION_BYTES_MAX 1024

struct replay {
	struct view view;
	struct model model;
	struct pane_group pane_group;
	struct player player;
	struct seek_bar seek_bar;
	struct prompt_bar prompts;
	struct error recording_index_error;
	struct verification verification;
	char *summary;
	bool has_recording_index, ready;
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
	event_describe(&self->caption, event);
	buffer_truncate(&self->caption, CAPTION_BYTES_MAX);
}

/* On the lower edge of the terminal, so that this keeps the size at which it was recorded. */
static void draw_caption(struct replay *self)
{
	const struct timeline *timeline = &self->model.timeline;
	const struct rect box = self->pane_group.layout.boxes[PLACE_ASSISTANT];
	struct row_writer row_out = frame_lower_edge(&self->view.app->canvas, box);

	if (!box.width)
		return;
	/* A prompt covers the two rows above the bar. */
	if (timeline->prompt_count)
		row_out.y = MIN(row_out.y, self->view.app->height - 5);
	update_caption(self);
	row_writer_printf(&row_out, LOOK_STRONG, " %jd/%jd ", (intmax_t)timeline->seq,
			  (intmax_t)timeline_totals(timeline).seq);
	if (notes_are_on(timeline, timeline->seq))
		row_writer_text(&row_out, LOOK_WAITING, "noted ");
	row_writer_printf(&row_out, LOOK_TEXT, "%s ", buffer_text(&self->caption));
}

static void draw(struct view *view, struct rect area)
{
	struct replay *self = (struct replay *)view;
	const struct timeline *timeline = &self->model.timeline;
	struct row_writer row_out;

	if (!self->ready) {
		row_out = row_writer_start(&view->app->canvas, area, 0, LOOK_HEADER);
		row_writer_printf(&row_out, LOOK_TEXT, " Reading the journal: %jd events",
				  (intmax_t)timeline->seq);
		return;
	}
	pane_group_draw(&self->pane_group, area);
	draw_caption(self);
	self->prompts.shown = timeline->prompt_count ? timeline->prompts[0].id : 0;
	area.height++;
	prompts_draw(&self->prompts, area);
}

static void overlay(struct view *view, struct rect screen)
{
	struct replay *self = (struct replay *)view;
	struct row_writer row_out;

	if (!self->ready || view->app->message ||
	    (view->app->top != view && !view->app->top->ops->floats))
		return;
	row_out = row_writer_start(&view->app->canvas, screen, screen.height - 2, LOOK_TEXT);
	seek_bar_draw(&self->seek_bar, &self->player, &row_out);
}

static void footer(struct view *view, struct row_writer *row_out)
{
	struct replay *self = (struct replay *)view;

	if (pane_group_hint_scrollback(&self->pane_group, row_out))
		return;
	app_hint(view->app, row_out, (const enum act[]){ ACT_HELP, ACT_NONE });
	app_hint_key(row_out, view->app->settings->keymap.keys[ACT_PLAY][0],
		     self->player.playing ? "pause" : "play ");
	app_hint(view->app, row_out,
		 (const enum act[]){ ACT_STEP, ACT_LATER, ACT_NEXT_TROUBLE, ACT_REVIEW,
				     ACT_ANNOTATE, ACT_QUIT, ACT_FASTER, ACT_GO_TO, ACT_NEXT_PANE,
				     ACT_ZOOM, ACT_IDLE, ACT_NOTES, ACT_NONE });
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

static void go_to_trouble(struct replay *self, bool forward)
{
	int64_t seq = timeline_next_alert_or_denial(&self->model.timeline, forward);

	go_to(self, seq);
	if (!seq)
		app_say(self->view.app, LOOK_TEXT, "There is no %s alert or denial",
			forward ? "later" : "earlier");
}

/* "1:02:03", "2:03", or anything that a profile takes as a time. */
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

static void on_destination(void *owner, const json_t *data UNUSED, const char *text)
{
	struct replay *self = owner;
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
		app_say(self->view.app, LOOK_WARNING,
			"That is no place: type 120 for an event, 2:30 or 40%%");
}

/* The one under the cursor, or else the latest. */
static int64_t chosen_event(struct replay *self)
{
	struct pane *list = pane_group_list(&self->pane_group);
	int64_t seq = list ? pane_event(list) : 0;

	return seq ? seq : self->model.timeline.seq;
}

static void seek(struct replay *self, enum act act)
{
	struct player *player = &self->player;
	int64_t distance =
		act == ACT_LATER || act == ACT_EARLIER ? SEEK_NS : player_length(player) / LEAPS;
	int64_t seq = self->model.timeline.seq;

	if (act == ACT_STEP || act == ACT_STEP_BACK)
		go_to(self, act == ACT_STEP ? seq + 1 : seq - 1);
	else if (act == ACT_START || act == ACT_END)
		go_to(self, act == ACT_START ? 1 : timeline_totals(&self->model.timeline).seq);
	else if (act == ACT_NEXT_TROUBLE || act == ACT_PREVIOUS_TROUBLE)
		go_to_trouble(self, act == ACT_NEXT_TROUBLE);
	else if (act == ACT_GO_TO_ROW)
		go_to(self, chosen_event(self));
	else
		player_go_to_position(
			player,
			player_position(player, player->time) +
				(act == ACT_LATER || act == ACT_LEAP ? distance : -distance));
}

static void replay_act(struct replay *self, enum act act)
{
	struct player *player = &self->player;

	if (act == ACT_GO_TO || act == ACT_ANNOTATE || act == ACT_NOTES)
		player_play(player, false);
	if (act == ACT_PLAY)
		player_play(player, !player->playing);
	else if (act == ACT_FASTER || act == ACT_SLOWER)
		player_change_speed(player, act == ACT_FASTER ? 1 : -1);
	else if (act == ACT_IDLE)
		player->skips_idle = !player->skips_idle;
	else if (act == ACT_GO_TO)
		editor_open(self->view.app,
			    &(struct editor){ "Go to event, time or %:", .done = on_destination,
					      .owner = self });
	else if (act == ACT_ANNOTATE)
		notes_write_on_event(&self->model, chosen_event(self));
	else if (act == ACT_NOTES)
		notes_list(&self->model);
	else if (act != ACT_UNFOLD)
		seek(self, act);
	else if (pane_group_list(&self->pane_group))
		pane_act(pane_group_list(&self->pane_group), ACT_FOLD);
}

static bool offers(enum act act)
{
	return act != ACT_SHELL && act != ACT_FOLD && (act < ACT_CHECKPOINTS || act > ACT_DETACH);
}

static void session_act(struct replay *self, enum act act)
{
	if (act == ACT_REVIEW || act == ACT_CAPABILITIES || act == ACT_SCROLL)
		player_play(&self->player, false);
	if (act == ACT_REVIEW)
		review_show(&self->model, true);
	else if (act == ACT_CAPABILITIES)
		details_of_capabilities(&self->model);
	else if (act == ACT_REDRAW)
		screen_repaint();
	else if (offers(act))
		pane_group_show(&self->pane_group, act);
}

static void act(struct view *view, enum act act)
{
	struct replay *self = (struct replay *)view;
	struct terminal_pane *terminal = pane_group_terminal(&self->pane_group);
	struct pane *list = pane_group_list(&self->pane_group);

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
		pane_group_focus(&self->pane_group, PLACE_ASSISTANT);
	else if (list)
		pane_act(list, act);
	else if (act == ACT_OPEN)
		details_of_event(&self->model, self->model.timeline.seq);
}

static bool take_input(struct view *view, const struct input *input)
{
	struct replay *self = (struct replay *)view;

	if (!self->ready)
		return false;
	app_unsay(view->app); /* It covers the bar. */
	if (input->kind != INPUT_MOUSE || (input->button & ~MOUSE_MOVED) || !input->on ||
	    !rect_holds(self->seek_bar.track, input->x, input->y))
		return pane_group_input(&self->pane_group, input);
	player_go_to_position(&self->player,
			      seek_bar_position_at(&self->seek_bar, &self->player, input->x));
	return true;
}

static void update(struct view *view)
{
	struct replay *self = (struct replay *)view;
	struct terminal_pane *terminal = &self->pane_group.assistant;

	pane_group_arrange(&self->pane_group);
	if (self->player.playing || self->captioned != self->model.timeline.seq)
		terminal->scrolling = terminal->selecting = false;
	if (self->ready || !self->has_recording_index || !self->model.caught_up)
		return;
	self->ready = terminal->attachment->pipes = true;
	/* Output to a pipe was made for no size, so it is wrapped to fit. */
	for (size_t i = 0; i < self->model.timeline.run_period_count; i++)
		terminal->attachment->pipes &= self->model.timeline.run_periods[i].headless;
	if (*self->recording_index_error.message)
		app_say(view->app, LOOK_WARNING, "%s", self->recording_index_error.message);
	player_go_to_event(&self->player, self->first_seq);
	player_play(&self->player, !self->first_seq);
}

static void open_recording_index(void *context)
{
	struct replay *self = context;

	recording_index_open(&self->player.recording_index, self->model.session->dir,
			     &self->recording_index_error);
}

static void on_recording_index_open(void *context)
{
	struct replay *self = context;

	self->has_recording_index = true;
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

/* That a session of one's own verifies is no news. */
static void on_verified(void *context)
{
	struct replay *self = context;

	if (self->model.is_closing || text_equal(self->summary, "verifies"))
		return;
	self->model.verification = self->summary;
	self->model.fails_verification = self->verification.problem != NULL;
	app_redraw(self->view.app);
}

static void release(struct view *view)
{
	struct replay *self = (struct replay *)view;

	model_close(&self->model);
	verification_free(&self->verification);
	free(self->summary);
	player_free(&self->player);
	pane_group_free(&self->pane_group);
	seek_bar_free(&self->seek_bar);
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
		.input = take_input,
		.act = act,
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
	self->prompts.model = &self->model;
	pane_group_init(&self->pane_group, &self->model);
	app_push(&app, &self->view, &ops);
	if (model_open(&self->model, &app, session, err) < 0)
		return -1;
	self->model.timeline.keeps_steps = true;
	self->model.go_to = go_to;
	self->model.player = self;
	self->pane_group.assistant.attachment = attachment_of_recording(&self->model);
	player_start(&self->player, &self->model, self->pane_group.assistant.attachment);
	workers_run(self->model.worker, open_recording_index, on_recording_index_open, self);
	workers_run(self->model.task_worker, verify, on_verified, self);
	app_run(&app);
	return 0;
}
