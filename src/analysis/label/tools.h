/* The common tools, and which argument of each names its work. */
#pragma once

#include "base/containers/map.h"

enum tool_role {
	ROLE_PLAIN,
	/* Or an assembler or linker. With no name of its own, it works on its starter's file. */
	ROLE_COMPILER,
	ROLE_INTERPRETER, /* its script is the real program */
	ROLE_SHELL,	  /* an interpreter whose code is commands */
	ROLE_WRAPPER,	  /* it only sets up a command, and goes by that one's label */
	ROLE_LAUNCHER,	  /* a wrapper that may take time of its own, and so keeps its name */
	ROLE_STAND_IN,	  /* another name for the tool in `alias`, whose rows apply */
};

/* What an argument must look like to be shown. */
enum pick_form {
	PICK_END,
	PICK_NOTHING,	   /* no argument is shown, however harmless */
	PICK_FILE,	   /* the last part of a path; its folders tell it from others */
	PICK_NAME,	   /* the same, but the folders mean nothing */
	PICK_WORD,	   /* a subcommand */
	PICK_GOALS,	   /* several of those */
	PICK_PACKAGE,	   /* an import path, whole */
	PICK_HOST,	   /* with any user */
	PICK_AMOUNT,	   /* a number, with any unit */
	PICK_SWITCH,	   /* one of the options itself */
	PICK_CMAKE_TARGET, /* from any path through CMakeFiles/TARGET.dir */
	PICK_OWN_FOLDER,   /* the one that the program is in */
};

struct pick {
	enum pick_form form;
	const char *options;	/* it is the value of one of these; or else the first operand */
	const char *extensions; /* it is the first operand that has one of these */
	bool shows_option;	/* the value would mean little alone */
};

/* Each list has spaces between its items. Those of `names`, `when` and `switches` are globs. */
struct tool {
	const char *names; /* of a program, script or main class, less any version */
	enum tool_role role;
	int skipped;	   /* so many operands come before the one that matters */
	const char *when;  /* the row fits only if some argument is one of these */
	const char *verb;  /* or only if the first operand is, which is then shown */
	const char *alias; /* shown in place of the name, and of any interpreter */

	const char *valued;   /* options that take the next argument */
	const char *paired;   /* options that take the next two */
	const char *switches; /* options that are known to take none */
	const char *code;     /* options that take code to run */
	const char *module;   /* an option that the script's name may be joined to */

	struct pick work[4]; /* the first that finds an argument */
	struct pick detail;  /* shown after that */
	const char *note;    /* shown last */
	const char *counter; /* the runs that one process starts are numbered, after this */

	bool has_prefix;      /* as in x86_64-linux-gnu-gcc or llvm-ar */
	bool works_on_folder; /* so runs in different folders are different work */
	bool names_step;      /* its label says more than the names of the files that it writes */
};

/*
 * The first row that fits, or else `tool_unknown`. `memo` starts empty, and spares later calls the
 * search for the same name.
 */
const struct tool *tool_find(struct map *memo, struct bytes name, struct bytes arguments);
extern const struct tool tool_unknown;

bool tool_is_shell(struct bytes name);
/* These hold if they do for any row of that name or alias. */
bool tool_takes_subcommand(struct bytes name);
bool tool_names_step(struct bytes name);
