/* Parts: a profile or a lesson, an untrusted profile above it, and actions as lines of JSON. */
#include "core/event/event.h"
#include "core/policy/assistant.h"
#include "core/policy/layers.h"
#include "core/util/yaml.h"
#include "tests/fuzz/support.h"
#include "tui/lesson/load.h"

static struct policy shipped;

void fuzz_set_up(void)
{
	load_policy(&shipped, "sh", "default");
}

static void decide(const struct policy *policy, struct bytes lines)
{
	while (lines.length) {
		const struct bytes line = take_line(&lines);
		scoped_event *event = journal_event_parse(line.data, line.length);
		scoped_action action = { 0 };
		scoped_strlist words = { 0 };
		struct decision decision;
		struct endpoint route;
		struct in6_addr address;

		if (!event || !journal_event_is_action(event))
			continue;
		action = action_copy(&event->action);
		/* The supervisor asks about nothing less. */
		if (action.type == ACTION_EXEC ? !action.exec.argv.count
					       : action.type == ACTION_WRITE && !*action.write.path)
			continue;
		action.by_assistant = field_flag(event->json, "by_assistant");
		if (action.type == ACTION_EXEC) {
			assistant_classify(policy, &action);
			assistant_command(policy, &action.exec.argv, true, &words);
		} else if (action_is_network(&action)) {
			policy_route(policy, action.net.host, action.net.port, &route);
			policy_judges_requests(policy, action.net.host, action.net.port);
			policy_registry(policy, &action, &words);
			if (address_parse(&address, action.net.host))
				free(policy_check_address(policy, &address, action.net.port,
							  false));
		}
		decision = policy_decide(policy, &action);
		free(action_refusal(&action, &decision));
	}
}

static void use(const struct policy *policy, struct bytes actions)
{
	static const char usual[] = "{\"type\":\"exec\",\"path\":\"/bin/"
				    "git\",\"argv\":[\"git\",\"-C\",\"x\",\"push\"]}\n"
				    "{\"type\":\"write\",\"op\":\"rename\",\"path\":\"a/"
				    "b.c\",\"to\":\"/home/u/.ssh/x\"}\n"
				    "{\"type\":\"connect\",\"host\":\"10.0.0.1\",\"port\":443}\n"
				    "{\"type\":\"http\",\"host\":\"a.org\",\"port\":80,\"method\":"
				    "\"GET\",\"path\":\"/a?b\"}";
	struct gateway_keys keys = policy_gateway_keys(policy);
	scoped_free char *workspace = home_path("workspace");
	scoped_strlist texts = { 0 };

	decide(policy, actions.length ? actions : (struct bytes){ usual, strlen(usual) });
	policy_environment(policy, (char *[]){ "EDITOR=vi", "LC_ALL=C", NULL }, &texts);
	policy_lint(&texts, policy, workspace);
	layers_await_trust(policy);
	gateway_keys_free(&keys);
}

/* Only as a repository's profile, which can name no file. */
static void extend(struct bytes text, struct bytes actions)
{
	scoped_fd int dir = home_directory("repository");
	scoped_free char *path = home_path("repository");
	scoped_policy policy = { 0 };

	bytes_save(dir, REPOSITORY_PROFILE, text);
	if (layers_load(&policy, path, "sh", &(struct strlist){ 0 }, &ignored) == 0)
		use(&policy, actions);
}

static void load_lesson(struct bytes text)
{
	scoped_fd int dir = home_directory("lesson");
	scoped_free char *path = home_path("lesson");
	scoped_lesson lesson = { 0 };

	bytes_save(dir, LESSON_FILE, text);
	lesson_load(&lesson, path, &ignored);
}

static bool add_layer(struct policy *policy, const struct node *root, bool untrusted)
{
	struct profile *layer = &policy->layers[policy->count++];

	*layer = (struct profile){ .name = xstrdup("fuzz"), .untrusted = untrusted };
	if (profile_read(layer, root, &ignored) < 0)
		return false;
	json_decref(profile_to_json(layer));
	return true;
}

void fuzz_one(struct bytes input)
{
	const struct bytes first = take_part(&input), second = take_part(&input);
	scoped_free struct profile *layers = xcalloc(shipped.count + 2, sizeof(*layers));
	struct policy policy = { "/home/u", layers, shipped.count, .tightened = first.length % 2 };
	scoped_yaml_file lower = { 0 };
	scoped_yaml_file upper = { 0 };

	if (yaml_file_parse(&lower, "lower.yaml", first.data, first.length, &ignored) < 0)
		return;
	if (node_get(&lower, "title"))
		load_lesson(first);
	memcpy(layers, shipped.layers, shipped.count * sizeof(*layers));
	if (add_layer(&policy, &lower, false) &&
	    yaml_file_parse(&upper, "upper.yaml", second.data, second.length, &ignored) == 0 &&
	    add_layer(&policy, &upper, true)) {
		use(&policy, input);
		if (node_get(&lower, "extends"))
			extend(first, input);
	}
	while (policy.count > shipped.count)
		profile_free(&layers[--policy.count]);
}
