#include "tui/dialogs/details.h"

#include "core/detect/capabilities.h"
#include "core/event/describe.h"
#include "core/review/flags.h"
#include "core/review/patch.h"
#include "core/review/provenance.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "tui/dialogs/mcp_details.h"
#include "tui/output/format.h"
#include "tui/widgets/editor.h"

#define DIFF_LINES_MAX 100000
#define SUBJECT_EVENTS_MAX 200

static void add_ancestry(struct page *page, const struct execution *exec)
{
	for (int depth = 0; exec && depth < 16; exec = exec->parent)
		if (!exec->parent || !text_equal(exec->line, exec->parent->line))
			page_field(page, depth++ ? "" : "From", exec->line);
}

static void add_exec(struct page *page, const struct exec_action *exec)
{
	if (exec->argv_omitted)
		page_add(page, LOOK_WARNING, "%jd more arguments were too long to record.",
			 (intmax_t)exec->argv_omitted);
	page_field(page, "Program", exec->real_path ?: exec->path);
	if (exec->unchecked)
		page_add(page, LOOK_WARNING,
			 "It was being traced, so what really ran could not be checked.");
	page_field(page, "Directory", exec->cwd);
}

static void add_signature(struct page *page, const struct sign_action *sign)
{
	page_field(page, "Your key", sign->key);
	page_field(page, "Host key", sign->host_key);
	for (size_t i = 0; i < sign->hosts.count; i++)
		page_field(page, i ? "" : "Known as", sign->hosts.items[i]);
}

/* The timeline is NULL for another session's prompt. */
static void add_action(struct page *page, const struct timeline *timeline,
		       const struct action *action, const struct journal_event *event)
{
	scoped_buffer text = { 0 };
	const struct strlist *masked = &journal_event_http(event)->masked;

	action_add_phrase(&text, action);
	page_field(page, "Action", text.data);
	if (action->type == ACTION_EXEC)
		add_exec(page, &event->action.exec);
	if (action->type == ACTION_SIGN)
		add_signature(page, &action->sign);
	if (action->type == ACTION_MCP)
		mcp_details_request(page, &action->mcp);
	if (timeline)
		add_ancestry(page, timeline_execution(timeline, action->command));
	page_fieldf(page, "Verdict", "%s, by %s",
		    event->decision.verdict == RECORDED_NONE
			    ? "ask"
			    : recorded_verdict_names[event->decision.verdict],
		    decider_names[event->decision.by]);
	buffer_truncate(&text, 0);
	if (timeline)
		risk_add_text(&text, risk_of(event, timeline));
	page_field(page, "Risk", text.data);
	page_field(page, "Rule", event->decision.rule);
	page_field(page, "Written in", event->decision.origin);
	page_field(page, "Why", event->decision.why);
	page_field(page, "Note", event->decision.note);
	if (event->type == EVENT_CONNECT)
		page_field(page, "Error", event->connect.error);
	if (action_leak(action) && event->type == EVENT_PROMPT && action->type == ACTION_MCP) {
		page_field(page, "Would save",
			   "for the rest of this run, this secret to this tool");
	} else if (action_leak(action) && event->type == EVENT_PROMPT) {
		page_field(page, "Would save",
			   "for the rest of this run, this one secret to this host and port");
		page_field(page, "Masking",
			   action->net.leak_is_unmaskable
				   ? "is not possible, since " UNMASKABLE_WHY
				   : "overwrites each secret in this request with x, and does so "
				     "again whenever this session sends it to this host and port");
	}
	for (size_t i = 0; i < masked->count; i++)
		page_field(page, i ? "" : "Masked", masked->items[i]);
	if (event->type == EVENT_PROMPT && action->type == ACTION_MCP && !action_leak(action))
		mcp_details_answers(page, &action->mcp);
	for (size_t i = 0; event->type == EVENT_PROMPT && action->type != ACTION_MCP &&
			   i < event->prompt.patterns.count;
	     i++)
		page_field(page, i ? "" : "Would save", event->prompt.patterns.items[i]);
}

static void add_turn(struct page *page, const struct journal_event *event)
{
	const char *text = event->message.text ?: "";

	page_field(page, "Turn", turn_role_names[event->message.role]);
	page_field(page, "Tool", event->message.tool);
	if (*event->message.suspicion)
		page_add(page, LOOK_WARNING,
			 "Possible prompt injection, by a heuristic: it has %s.",
			 event->message.suspicion);
	if (!event->message.text)
		page_add(page, LOOK_FAINT,
			 "Its text is recorded only with watch.conversation_text in a profile.");
	for (size_t length; *text; text += length + (text[length] == '\n'))
		page_add(page, LOOK_TEXT, "%.*s", (int)(length = strcspn(text, "\n")), text);
}

static void add_event(struct page *page, struct model *model, int64_t seq)
{
	struct error err;
	scoped_event *event = journal_find(model->session->dir, seq, &err);
	scoped_buffer text = { 0 };
	char time[16];

	if (!event) {
		page_add(page, LOOK_WARNING, "%s", err.message);
		return;
	}
	if (journal_event_has_action(event)) {
		add_action(page, &model->timeline, &model_unmasked(model, event)->action, event);
	} else if (event->type == EVENT_MESSAGE) {
		add_turn(page, event);
	} else {
		event_describe_in(&text, event, model->session->pack);
		page_field(page, journal_event_name(event), text.data);
	}
	mcp_details_outcome(page, model, event);
	page_field(page, "Time", clock_of_day(time, event->time));
	notes_add_to_page(page, &model->timeline, seq);
}

void details_event(struct model *model, int64_t seq)
{
	scoped_free char *title = xasprintf("Event %jd", (intmax_t)seq);
	struct dialog dialog = { .title = title };

	add_event(&dialog.page, model, seq);
	dialog_open(model->app, &dialog);
}

void details_other_prompt(struct app *app, const struct queued_prompt *prompt)
{
	scoped_free char *title = xasprintf("OTHER SESSION %s", prompt->ref.who);
	struct dialog dialog = { .title = title };

	page_fieldf(&dialog.page, "Session", "%s, prompt %jd", prompt->ref.session,
		    (intmax_t)prompt->ref.id);
	page_field(&dialog.page, "Workspace", prompt->workspace);
	add_action(&dialog.page, NULL, &prompt->event->action, prompt->event);
	page_field(&dialog.page, "From", prompt->from);
	dialog_open(app, &dialog);
}

static void add_patch_line(void *context, enum patch_part part, const char *text, size_t length)
{
	struct page *page = context;

	if (page->count < DIFF_LINES_MAX)
		page_add(page, format_patch_look(part), "%.*s", (int)length - 1, text);
	else if (page->count == DIFF_LINES_MAX)
		page_add(page, LOOK_WARNING,
			 "The rest is left out here; the review screen has all of it.");
}

static void add_patch(struct page *page, const struct model *model, struct change *change)
{
	const struct overlay *overlay = &model->scan.review->overlay;
	const struct patch_sink sink = { add_patch_line, page, .skip_binary = true };
	struct error err;

	if (change_open(change, overlay, &err) < 0 || patch_write(change, overlay, &sink, &err) < 0)
		page_add(page, LOOK_WARNING, "%s", err.message);
	change_free(change);
}

void details_change(struct model *model, const struct change *change)
{
	struct dialog dialog = { .title = change->path, .is_code = true };
	struct change copy = {
		.path = xstrdup(change->path),
		.from = xstrdup_or_null(change->from),
		.old = { .state = change->old.state, .source = change->old.source },
		.new = { .state = change->new.state, .source = change->new.source },
	};

	for (unsigned int bit = 0; flag_texts[bit].name; bit++)
		if (change->flags & 1U << bit)
			page_add(&dialog.page, LOOK_WARNING, "%s: %s", flag_texts[bit].name,
				 flag_texts[bit].meaning);
	add_patch(&dialog.page, model, &copy);
	dialog_open(model->app, &dialog);
}

static bool is_within(const struct execution *exec, const struct execution *outer)
{
	while (exec && exec->seq > outer->seq)
		exec = exec->above;
	return exec == outer;
}

static void add_hosts(struct page *page, const struct timeline *timeline,
		      const struct execution *exec)
{
	scoped_table seen = { 0 };

	array_foreach(const struct moment, moment, timeline->moments, timeline->moment_count) {
		scoped_free char *text = NULL;

		if (moment->kind != MOMENT_CONNECT || !is_within(moment->exec, exec))
			continue;
		text = xasprintf("%s%s", moment->subject, moment->denied ? " (denied)" : "");
		if (!table_put(&seen, text, page))
			page_field(page, seen.count > 1 ? "" : "Contacted", text);
	}
}

static void add_own_diff(struct page *page, const struct model *model,
			 const struct all_checkpoints *provenance, const struct execution *exec)
{
	scoped_free struct change *changes = NULL;
	size_t count = 0;

	provenance_changes(&changes, &count, provenance, exec->seq);
	for (size_t i = 0; i < count; i++) {
		page_add_gap(page);
		add_patch(page, model, &changes[i]);
	}
	/* Writes by a command's children are attributed to the top-level command. */
	for (const struct execution *below = exec->top ? NULL : exec->first_below; below;
	     below = below->next)
		add_own_diff(page, model, provenance, below);
}

void details_command(struct model *model, const struct execution *exec)
{
	scoped_free char *title = xasprintf("Command %jd", (intmax_t)exec->seq);
	scoped_all_checkpoints provenance = { 0 };
	struct dialog dialog = { .title = title };
	size_t before_diff;
	struct error err;

	add_event(&dialog.page, model, exec->seq);
	if (exec->state == EXECUTION_EXITED)
		page_fieldf(&dialog.page, "Exit", "%d, after %s", exec->status,
			    format_duration((char[16]){ 0 }, exec->ended - exec->started));
	add_hosts(&dialog.page, &model->timeline, exec);
	before_diff = dialog.page.count;
	if (checkpoints_read_all(&provenance, model->session, &err) < 0)
		page_add(&dialog.page, LOOK_WARNING, "%s", err.message);
	else if (model->scan.review)
		add_own_diff(&dialog.page, model, &provenance, exec);
	dialog.is_code = dialog.page.count > before_diff;
	if (!dialog.is_code)
		page_field(&dialog.page, "Changed",
			   exec->top && exec->top != exec ? "see the command that started it"
							  : "nothing that a checkpoint saved");
	dialog_open(model->app, &dialog);
}

void details_command_or_event(struct model *model, int64_t seq)
{
	const struct execution *exec = timeline_execution(&model->timeline, seq);

	if (exec)
		details_command(model, exec);
	else
		details_event(model, seq);
}

void details_subject(struct model *model, const char *subject)
{
	const struct timeline *timeline = &model->timeline;
	const struct contacted_host *host = table_get(&timeline->host_index, subject);
	const struct touched_file *file = table_get(&timeline->file_index, subject);
	struct dialog dialog = { .title = subject };

	if (host && host->name == subject && host->kind == CONTACT_SIGNATURE) {
		page_fieldf(&dialog.page, "Signatures", "%u allowed, %u denied", host->allowed,
			    host->denied);
		page_field(&dialog.page, "Latest", host->reason);
	} else if (host && host->name == subject) {
		page_fieldf(&dialog.page, "Connections",
			    "%u allowed, %u denied; %ju bytes sent, %ju received", host->allowed,
			    host->denied, (uintmax_t)host->sent, (uintmax_t)host->received);
		if (host->requests)
			page_fieldf(&dialog.page, "Requests", "%u, of which %u denied",
				    host->requests, host->requests_denied);
		page_field(&dialog.page, "Latest", host->reason);
	} else if (file) {
		page_field(&dialog.page, "Latest", file->reason);
	}
	for (size_t i = timeline->moment_count; i-- && dialog.page.count < SUBJECT_EVENTS_MAX;) {
		const struct moment *moment = &timeline->moments[i];
		char time[16];

		if (moment->kind == MOMENT_HTTP && host &&
		    text_starts(strchrnul(moment->subject, ' ') + 1, subject))
			page_field(&dialog.page, clock_of_day(time, moment->time), moment->subject);
		if (moment->subject == subject)
			page_fieldf(&dialog.page, clock_of_day(time, moment->time),
				    "%s%s, by %.200s",
				    moment->kind == MOMENT_WRITE  ? op_names[moment->op]
				    : moment->kind == MOMENT_SIGN ? "sign"
								  : "connect",
				    moment->denied ? " denied" : "",
				    moment->exec ? execution_author(moment->exec)->line
						 : "an unknown process");
	}
	dialog_open(model->app, &dialog);
}

static void on_call_chosen(struct dialog *dialog, uint32_t key UNUSED)
{
	details_event(dialog->owner, ((const int64_t *)dialog->data)[dialog->cursor]);
}

void details_tool(struct model *model, const struct contacted_host *tool)
{
	const struct timeline *timeline = &model->timeline;
	scoped_free char *title =
		xasprintf("%s: %u allowed, %u denied", tool->name, tool->allowed, tool->denied);
	int64_t *seqs = xcalloc(SUBJECT_EVENTS_MAX, sizeof(*seqs));
	struct dialog dialog = { title,
				 .choices = { { K_ENTER, "details" } },
				 .selectable = true,
				 .chosen = on_call_chosen,
				 .owner = model,
				 .data = seqs };

	for (size_t i = timeline->call_count; i-- && dialog.page.count < SUBJECT_EVENTS_MAX;) {
		const struct tool_call *call = &timeline->calls[i];
		char time[16], outcome[16];

		if (call->tool != tool || call->seq > timeline->seq)
			continue;
		seqs[dialog.page.count] = call->seq;
		page_add(&dialog.page, call->state == CALL_DENIED ? LOOK_DENIED : LOOK_TEXT,
			 "%s  %-9s  %s", clock_of_day(time, call->time),
			 mcp_call_outcome(outcome, timeline, call), call->line);
	}
	dialog_open(model->app, &dialog);
}

static void add_kind(struct page *page, const struct capabilities *all, enum capability_kind kind)
{
	size_t before = page->count + 2;

	page_add_gap(page);
	page_add(page, LOOK_STRONG, "Granted %s, and their use", capability_names[kind]);
	for (size_t i = 0; i < all->count; i++) {
		scoped_buffer use = { 0 };

		if (all->items[i]->kind != kind)
			continue;
		capability_add_use(&use, all->items[i]);
		page_add(page, all->items[i]->uses ? LOOK_TEXT : LOOK_FAINT, "  %-30s %s",
			 all->items[i]->granted, use.data);
	}
	if (page->count == before)
		page_add(page, LOOK_FAINT, "  none");
}

static void add_risk(struct page *page, const struct rated_event *rated)
{
	const struct risk *risk = &rated->risk;

	page_add(page, *risk_level(*risk) == 'l' ? LOOK_TEXT : LOOK_WARNING, "  %-6s %2d  %s",
		 risk_level(*risk), risk_score(*risk), rated->text);
	page_add(page, LOOK_FAINT, "             likelihood %d: %s", risk->likelihood,
		 risk->likelihood_why);
	page_add(page, LOOK_FAINT, "             impact %d: %s", risk->impact, risk->impact_why);
}

void details_capabilities(struct model *model)
{
	struct dialog dialog = { .title = "Capabilities and risk" };
	scoped_capabilities all = { 0 };
	struct error err;

	if (capabilities_read(&all, model->session->dir, &model->timeline, NULL, NULL, &err) < 0)
		page_add(&dialog.page, LOOK_WARNING, "%s", err.message);
	page_add(&dialog.page, LOOK_STRONG, "The session's risk is that of its riskiest event");
	if (all.riskiest_count)
		add_risk(&dialog.page, all.riskiest);
	for (enum capability_kind kind = 0; kind < CAPABILITY_KINDS; kind++)
		add_kind(&dialog.page, &all, kind);
	page_add_gap(&dialog.page);
	page_add(&dialog.page, LOOK_STRONG, "The next riskiest");
	for (size_t i = 1; i < all.riskiest_count; i++)
		add_risk(&dialog.page, &all.riskiest[i]);
	dialog_open(model->app, &dialog);
}

struct note_in_writing {
	struct journal_event *draft;
	enum act then;
};

static void note_in_writing_free(void *data)
{
	free_event(((struct note_in_writing *)data)->draft);
	free(data);
}

static int save_note(struct model *model, const struct note_event *draft, const char *text,
		     struct error *err)
{
	if (text_equal(text, draft->text ?: ""))
		return 0;
	if ((*text ? client_leave_note(model->session, *draft, text, err)
		   : client_remove_note(model->session, draft->replaces, err)) < 0)
		return -1;
	if (model->session->pack)
		app_message(model->app, LOOK_TEXT,
			    "Noted. To pass your notes on, give a verdict in review.");
	model_read_soon(model);
	return 0;
}

static void on_note_written(struct editor *editor, const char *text)
{
	struct model *model = editor->owner;
	const struct note_in_writing *note = editor->data;
	struct error err;

	if (text && save_note(model, &note->draft->note, text, &err) < 0)
		dialog_error(model->app, &err);
	else if (note->then)
		model->app->top->ops->act(model->app->top, note->then);
}

void notes_write(struct model *model, struct note_event about, const char *label, enum act then)
{
	struct note_in_writing *note = xcalloc(1, sizeof(*note));

	note->draft = journal_event_copy(EVENT_OF(EVENT_NOTE, .note = about));
	note->then = then;
	editor_open(model->app,
		    &(struct editor){ label, about.text, .done = on_note_written, .owner = model,
				      .data = note, .free_data = note_in_writing_free });
}

int64_t notes_moment(const struct timeline *timeline, const struct reviewer_note *note)
{
	return note->path ? timeline_last_write(timeline, note->path, INT64_MAX) : note->event;
}

bool notes_are_on(const struct timeline *timeline, int64_t seq)
{
	for (size_t i = 0; i < timeline->note_count; i++)
		if (timeline->notes[i].event == seq)
			return true;
	return false;
}

void notes_add_to_page(struct page *page, const struct timeline *timeline, int64_t seq)
{
	array_foreach(const struct reviewer_note, note, timeline->notes, timeline->note_count) {
		if (note->event != seq)
			continue;
		page_add(page, LOOK_WAITING, "Note by %s: %s", note->author, note->text);
		page->lines[page->count - 1].is_prose = true;
	}
}

static void on_note_chosen(struct dialog *dialog, uint32_t key UNUSED)
{
	struct model *model = dialog->owner;

	model->go_to(model->player,
		     notes_moment(&model->timeline, &model->timeline.notes[dialog->cursor]));
}

void notes_list(struct model *model)
{
	struct dialog dialog = { "Notes",
				 .choices = { { K_ENTER, "go there" } },
				 .selectable = true,
				 .chosen = on_note_chosen,
				 .owner = model,
				 .if_empty = "There is no note yet" };

	array_foreach(const struct reviewer_note, note, model->timeline.notes,
		      model->timeline.note_count) {
		scoped_free char *event = xasprintf("event %jd", (intmax_t)note->event);

		page_add(&dialog.page, LOOK_TEXT, "%s: %s  by %s", note->path ? note->path : event,
			 note->text, note->author);
	}
	dialog_open(model->app, &dialog);
}
