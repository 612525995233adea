/*
 * Parses a request to a model and its response, in the Anthropic, OpenAI or Gemini API, and reports
 * each turn. It changes no byte, and all of its input is hostile.
 */
#ifndef CORE_GATEWAY_CONVERSATION_H
#define CORE_GATEWAY_CONVERSATION_H

#include "core/gateway/service.h"

#define CONVERSATION_BYTES_MAX (16 << 20) /* Of a request, or of one event of a response. */

struct conversation;

bool conversation_is_model_path(const char *target);

/* The other functions accept NULL. */
struct conversation *conversation_new(struct gateway_connection *);
void conversation_send(struct conversation *, const char *data, size_t length, bool is_last);
void conversation_receive(struct conversation *, const char *data, size_t length, bool is_stream);
void conversation_receive_frames(struct conversation *, const char *websocket, size_t length);
void conversation_end(struct conversation **); /* Reports what has arrived, and frees it. */

#endif
