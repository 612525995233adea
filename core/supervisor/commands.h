/* Gives each exec in the jail its verdict, and records exits and refused system calls. */
#ifndef CORE_SUPERVISOR_COMMANDS_H
#define CORE_SUPERVISOR_COMMANDS_H

#include "core/supervisor/alerts.h"
#include "core/supervisor/approvals.h"
#include "core/supervisor/checkpointer.h"
#include "core/supervisor/mcp_launches.h"
#include "core/supervisor/offers.h"

struct commands;

struct commands_spec {
	const struct policy *policy;
	struct offers *offers;
	int root; /* The jail's root directory. */
	struct redactor *redactor;
	struct recorder *recorder;
	struct alerts *alerts;
	struct approvals *approvals;
	struct checkpointer *checkpointer;
	struct mcp_launches *launches;
};

struct commands *commands_new(struct commands_spec);

void commands_submit(struct commands *, struct trap *); /* Answers and frees the trap. */
void commands_record_refusal(struct commands *, const struct trap *, const char *call);
void commands_record_check(struct commands *, const struct exec_check *);
void commands_record_exit(struct commands *, int jail_pid, int code);

#endif
