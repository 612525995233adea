/* The command that checks whether this machine can run a session. */
#include "core/policy/layers.h"
#include "core/session/doctor_checks.h"
#include "core/setup/assistant_setup.h"
#include "core/setup/layout.h"
#include "core/setup/registry_setup.h"
#include "core/setup/survey.h"
#include "core/store/directories.h"
#include "core/util/account.h"
#include "core/util/file.h"
#include "core/util/path.h"
#include "core/util/process.h"
#include "core/util/program.h"
#include "tui/cli/command.h"

#define APPARMOR_DIRECTORY "/etc/apparmor.d"

static int print_plan(const struct invocation *call, struct error *err)
{
	const char *command = call->operands.count ? call->operands.items[0] : "sh";
	scoped_policy policy = { 0 };
	scoped_layout layout = { 0 };
	scoped_strlist profiles = { 0 };
	const struct mount_plan *plan = &layout.plan;

	cli_values(call, "profile", &profiles);
	if (layers_load(&policy, call->workspace, command, &profiles, err) < 0 ||
	    layout_plan(&layout, &policy, call->workspace, command, err) < 0 ||
	    assistant_setup(&layout, &policy, NULL, &call->operands, err) < 0 ||
	    registry_setup(&layout, &policy, NULL, err) < 0)
		return -1;
	plan_add_account(&layout.plan, account_own());
	array_foreach(const struct mount_step, step, plan->steps.items, plan->steps.count) {
		bool differs = step->source && !text_equal(step->source, step->target);

		print_line("%-10s %s%s%s", mount_kind_names[step->kind], step->target,
			   differs ? " -> " : "", differs ? step->source : "");
	}
	array_foreach(const struct override, override, plan->overrides.items, plan->overrides.count)
		print_line("%-10s %s", override->content ? "replaced" : "hidden", override->path);
	return 0;
}

/* Points the profile for one executable at the copy that this installation runs. */
static int attach_profile(char **text, const char *directory, const char *name, struct error *err)
{
	scoped_free char *usual = xasprintf("\"/usr/{,local/}%s/%s\"", directory, name);
	scoped_free char *path = program_find(name), *system = path_join(directory, name),
			 *quoted = NULL;
	const char *rest =
		path ? path_beneath(path, "/usr/local") ?: path_beneath(path, "/usr") : NULL;

	if (!path || text_equal(rest, system))
		return 0;
	if (strpbrk(path, "\"\\*?[]{}^@,\n"))
		return error_set(err,
				 "AppArmor would read %s as a pattern; install fumehood under a "
				 "path without special characters",
				 path);
	quoted = xasprintf("\"%s\"", path);
	text_replace(text, usual, quoted);
	return 0;
}

static int install_apparmor(struct error *err)
{
	scoped_free char *shipped = directory_shipped("profiles/apparmor/fumehood", err);
	scoped_free char *program = file_read_link(AT_FDCWD, "/proc/self/exe"), *text = NULL;
	scoped_fd int directory = open(APPARMOR_DIRECTORY, O_PATH | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer content = { 0 };
	struct stat status;
	int parsed;

	if (directory < 0)
		return error_set(err,
				 "there is no " APPARMOR_DIRECTORY ", so no profile is needed");
	if (!shipped)
		return -1;
	if (!program || stat(program, &status) < 0 ||
	    file_read(AT_FDCWD, shipped, &content, 1 << 16) < 0)
		return error_errno(err, "read %s", shipped);
	text = buffer_take(&content);
	if (attach_profile(&text, "bin", "fumehood", err) < 0 ||
	    attach_profile(&text, "libexec", "fumehood-init", err) < 0 ||
	    attach_profile(&text, "libexec", "fumehood-packages", err) < 0 ||
	    attach_profile(&text, "libexec", "fumehood-workspace", err) < 0)
		return -1;
	if (file_write(directory, "fumehood", text, 0644) < 0) {
		error_errno(err, "write " APPARMOR_DIRECTORY "/fumehood");
		return error_hint(err, "run this with sudo");
	}
	parsed = process_call(
		(char *[]){ "apparmor_parser", "--replace", APPARMOR_DIRECTORY "/fumehood", NULL },
		err);
	if (parsed != 0) {
		unlinkat(directory, "fumehood", 0);
		return parsed < 0 ? -1
				  : error_set(err, "AppArmor refused the profile; before version 4 "
						   "it needs none");
	}
	say("installed " APPARMOR_DIRECTORY "/fumehood, for %s", program);
	if (status.st_uid)
		say("anyone who can replace that program can now use user namespaces; 'sudo make "
		    "install' puts it where only root can");
	return 0;
}

/* With no command, it covers a shell and each assistant that is installed. */
static void list_commands(const struct invocation *call, struct strlist *out)
{
	struct error ignored;
	scoped_json *profiles = call->operands.count ? NULL : layers_list(&ignored);

	strlist_add(out, call->operands.count ? call->operands.items[0] : "sh");
	for (size_t i = 0; i < json_array_size(profiles); i++) {
		const json_t *profile = json_array_get(profiles, i);

		if (field_is(profile, "kind", "assistant") &&
		    process_is_installed(field_text(profile, "name"), getenv("PATH")))
			strlist_add_once(out, field_text(profile, "name"));
	}
}

static void print_item(const struct invocation *call, const struct carried_item *item)
{
	static const char *const labels[] = { "carried", "changed", "placeholder", "left out" };
	bool is_note = item->state == CARRIED_LEFT_OUT || *item->step;
	scoped_free char *message = carried_describe(item);
	scoped_json *json =
		json_pack("{ss ss}", "step", "setup", "result", is_note ? "note" : "ok");

	field_set_text(json, "message", message);
	cli_print(call, schema_to_json(carried_item_schema(), item, json), "%-5s %-11s %s",
		  is_note ? "note" : "ok", labels[item->state], message);
}

/* Returns -1 if the session of the first command could not start. */
static int print_setup(const struct invocation *call)
{
	scoped(carried_free) struct carried carried = { 0 };
	scoped_strlist commands = { 0 }, profiles = { 0 };
	struct error err;

	cli_values(call, "profile", &profiles);
	list_commands(call, &commands);
	for (size_t i = 0; i < commands.count; i++) {
		const struct strlist argv = { (char *[]){ commands.items[i], NULL }, 1 };
		scoped_json *json = NULL;

		if (survey_session(&carried, call->workspace, &argv, &profiles, &err) == 0)
			continue;
		json = json_pack("{ss ss}", "step", "setup", "result", i ? "note" : "failed");
		error_wrap(&err, "%s cannot start", commands.items[i]);
		field_set_text(json, "message", err.message);
		cli_print(call, json, "%-5s %-11s %s", i ? "note" : "FAIL", "setup", err.message);
		if (!i)
			return -1;
	}
	for (enum carried_state state = CARRIED_IN; state <= CARRIED_LEFT_OUT; state++)
		array_foreach(const struct carried_item, item, carried.list.items,
			      carried.list.count)
			if (item->state == state)
				print_item(call, item);
	return 0;
}

static int doctor(struct invocation *call, struct error *err)
{
	static const char *const labels[] = { "FAIL", "ok", "note", "skip" };
	static const char *const names[] = { "failed", "ok", "note", "skipped" };
	bool has_prerequisites = true, has_failed = false, has_workspace = true;

	if (cli_find_workspace(call, err) < 0)
		return -1;
	if (cli_flag(call, "install-apparmor"))
		return install_apparmor(err);
	if (cli_flag(call, "plan"))
		return print_plan(call, err);
	for (const struct doctor_check *check = doctor_checks; check->name; check++) {
		struct error found = { .message = "it needs what failed above" };
		int outcome =
			has_prerequisites || check[1].name
				? doctor_check_run(check, call->workspace, &found) - OUTCOME_FAILED
				: 3;
		scoped_json *json =
			json_pack("{ss ss}", "step", check->name, "result", names[outcome]);

		field_set_text(json, "message", found.message);
		cli_print(call, json, "%-5s %-11s %s", labels[outcome], check->name, found.message);
		fflush(stdout);
		has_failed |= !outcome;
		has_prerequisites &= outcome || !check->is_prerequisite;
		if (text_equal(check->name, "workspace"))
			has_workspace = outcome == OUTCOME_OK - OUTCOME_FAILED;
	}
	/* Outside a project, no session could start, so there is nothing to list. */
	return (has_workspace && print_setup(call) < 0) || has_failed;
}

const struct subcommand command_doctor = {
	.name = "doctor",
	.usage = "[--json | --plan] [-p PROFILE]... [CMD] | --install-apparmor",
	.summary = "Try each step of a session on this machine, and say how to fix what fails",
	.details = "It also lists what CMD's session here would carry in and leave out.",
	.options = OPTIONS(
		OPTION_JSON, { "plan", 0, NULL, "list the mounts that CMD's jail would have here" },
		{ "profile", 'p', "PROFILE", "add a profile, by name or as a file; repeatable" },
		{ "install-apparmor", 0, NULL, "as root: let this program use user namespaces" }),
	.operands_max = 1,
	.flags = NO_SESSION,
	.run = doctor,
};
