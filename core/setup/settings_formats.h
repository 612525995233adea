/* The readers and writers behind settings_file.h. A text has no NUL and no byte order mark. */
#ifndef CORE_SETUP_SETTINGS_FORMATS_H
#define CORE_SETUP_SETTINGS_FORMATS_H

#include "core/setup/settings_node.h"
#include "core/util/buffer.h"

#define SETTINGS_DEPTH_MAX 64

typedef int settings_read_fn(struct settings_node *root, const char *name, const char *text,
			     struct error *);
typedef void settings_write_fn(struct buffer *, const struct settings_node *root);

settings_read_fn settings_read_npmrc, settings_read_ini, settings_read_yarnrc, settings_read_env,
	settings_read_properties, settings_read_netrc, settings_read_yaml, settings_read_xml;
settings_write_fn settings_write_npmrc, settings_write_ini, settings_write_yarnrc,
	settings_write_env, settings_write_properties, settings_write_netrc, settings_write_yaml,
	settings_write_xml;

#endif
