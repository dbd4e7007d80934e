/*
 * The user that a privileged recorder runs its job as. Whatever touches a path that this user may
 * control is done with their rights alone, so a link that they plant leads nowhere new.
 *
 * Each function takes NULL for "nobody else", and then does nothing.
 */
#pragma once

#include "base/error.h"

struct user;

/*
 * Looks up a name or a uid, and checks that we may become it. `result` stays NULL if that is who
 * we are. Our environment, which the job inherits, is changed to suit the user.
 */
MUST_USE struct error *user_create(const char *name, struct user **result);
void user_destroy(struct user *user);

uid_t user_uid(const struct user *user);

/* Between these two the process has the user's rights. They abort rather than fail. */
void user_enter(const struct user *user);
void user_leave(const struct user *user);
/* Takes on the user's rights for good. False, with errno set, if it cannot. */
MUST_USE bool user_become(const struct user *user);

bool user_can_read(const struct user *user, const char *path);
/* Whether they could read the descriptors and the memory of a process or a thread themselves. */
bool user_can_inspect(const struct user *user, pid_t id);
/* Whether they could read the name of any process. */
bool user_sees_all_processes(const struct user *user);
