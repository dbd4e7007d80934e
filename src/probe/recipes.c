/*
 * Tells the lines of one of make's recipes from separate recipes. GNU make builds an environment
 * for each recipe, and passes that very one to each of its lines.
 */
#include "probe/probe.h"

void recipes_note_spawn(pid_t child, char *const *envp)
{
	struct wire_message message;

	/* $(shell) passes make's own. */
	if (!envp || envp == environ || !(own_name_is("make") || own_name_is("gmake")))
		return;
	uint64_t hash = wire_mix(0, (intptr_t)envp);

	for (; *envp; envp++)
		hash = wire_mix(hash, (intptr_t)*envp);
	message_init(&message, WIRE_RECIPE);
	message.recipe.child = child;
	message.recipe.hash = (int64_t)hash;
	message_send(&message, NULL, NULL);
}
