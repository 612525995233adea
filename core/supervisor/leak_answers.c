#include "core/supervisor/leak_answers.h"

#include "core/util/json.h"

#define MASKS_LOG "masks.jsonl"

static char *mask_key(const struct action *action)
{
	return xasprintf("%s %d %s", action->net.host, action->net.port, action->net.leak);
}

static int read_mask(void *masks, const json_t *record, struct error *err UNUSED)
{
	scoped_action action = { 0 };
	scoped_free char *key = NULL;

	action_from_json(&action, ACTION_HTTP, record);
	if (!action.net.leak)
		return 0;
	key = mask_key(&action);
	table_put(masks, key, NULL);
	return 0;
}

/* If the log cannot be read, the user is asked again. */
static bool has_mask(struct leak_answers *self, const struct action *action)
{
	scoped_free char *key = mask_key(action);
	struct error ignored;

	if (!self->has_read_masks)
		json_log_read(self->session_dir, MASKS_LOG, NULL, read_mask, &self->masks,
			      &ignored);
	self->has_read_masks = true;
	return table_has(&self->masks, key);
}

void leak_answers_add(struct leak_answers *self, const struct action *action, bool allow)
{
	table_put(&self->verdicts, action->net.leak_id, allow ? self : NULL);
}

int leak_answers_add_mask(struct leak_answers *self, const struct action *action, struct error *err)
{
	scoped_json *record = json_pack("{si}", "port", action->net.port);

	if (!action_leak(action))
		return error_set(err, "this prompt has no secret to mask; allow or deny it");
	if (action->net.leak_is_unmaskable)
		return error_set(err, "this secret cannot be masked: " UNMASKABLE_WHY
				      "; allow or deny it");
	field_set_text(record, "host", action->net.host);
	field_set_text(record, "leak", action->net.leak);
	if (json_log_add(self->session_dir, MASKS_LOG, record, err) < 0)
		return -1;
	return read_mask(&self->masks, record, err);
}

/*
 * Unattended, only a request to the model is masked. A refusal there would end the conversation,
 * but anywhere else a mask would store damaged data and report success. The policy has refused a
 * decoy that goes anywhere else, and --ask allow does not let one through.
 */
static bool is_masked_unasked(const struct action *action, enum ask_mode mode)
{
	return action->net.leak_is_decoy
		       ? mode != ASK_WAIT
		       : mode == ASK_DENY && (action->net.is_to_model || action->net.is_own_host);
}

bool leak_answers_decide(struct leak_answers *self, const struct action *action, enum ask_mode mode,
			 struct decision *decision)
{
	struct error ignored;
	bool is_chosen = has_mask(self, action);

	if (table_has(&self->verdicts, action->net.leak_id)) {
		*decision = (struct decision){ table_get(&self->verdicts, action->net.leak_id)
						       ? VERDICT_ALLOW
						       : VERDICT_DENY,
					       .by = BY_USER };
		return true;
	}
	if (!is_chosen && action->net.leak_follows_mask) {
		leak_answers_add_mask(self, action, &ignored);
		is_chosen = true;
	}
	if (!is_chosen && !is_masked_unasked(action, mode))
		return false;
	if (action->net.leak_is_unmaskable)
		*decision = (struct decision){ .why = "it cannot be masked: " UNMASKABLE_WHY };
	else
		*decision = (struct decision){ VERDICT_ALLOW, is_chosen ? BY_USER : BY_UNATTENDED,
					       .masks = true };
	return true;
}

void leak_answers_free(struct leak_answers *self)
{
	table_free(&self->verdicts, NULL);
	table_free(&self->masks, NULL);
}
