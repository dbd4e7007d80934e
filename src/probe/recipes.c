/*
 * Tells the lines of one of make's recipes from separate recipes. GNU make builds an environment
 * for each recipe, and passes that very one to each of its lines.
 */
#include "probe/probe.h"

static bool is_make(void)
{
	const char *name = own_argv() ? own_argv()[0] : NULL;

	for (const char *at = name; at && *at; at++)
		name = *at == '/' ? at + 1 : name;
	return name && (string_equals(name, "make") || string_equals(name, "gmake"));
}

void recipes_note_spawn(pid_t child, char *const *envp)
{
	struct wire_message message;

	/* $(shell) passes make's own. */
	if (!envp || envp == environ || !is_make())
		return;
	uint64_t hash = wire_mix(0, (intptr_t)envp);

	for (; *envp; envp++)
		hash = wire_mix(hash, (intptr_t)*envp);
	message_init(&message, WIRE_RECIPE);
	message.recipe.child = child;
	message.recipe.hash = (int64_t)hash;
	message_send(&message, NULL, NULL);
}
