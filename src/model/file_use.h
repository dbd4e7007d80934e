/*
 * What a process did with a file or a folder, as far as that can make one step depend on another.
 * The probe and the BPF programs include this file too. Recordings store these numbers, so add at
 * the end.
 */
#pragma once

enum file_use {
	USE_READ,    /* or ran it */
	USE_REPLACE, /* created or truncated it, so that nothing of earlier writers is left */
	USE_MODIFY,  /* could write to it, and kept what it held */
	USE_MOVE,    /* gave it another name, by a rename or a link */
	USE_REMOVE,
	USE_LOOK_UP, /* asked whether it is there, or how large or old it is */

	/* These two are of a folder. */
	USE_LIST,
	USE_CHANGE_ENTRIES, /* made the folder, or made, moved or removed something in it */

	/* It is newer than an output from before the job that this process's step replaced. Only if
	 * no input from before the job is, this is a file that the job wrote. */
	USE_CHANGED_INPUT,

	/* These have no file. */
	USE_SOCKET, /* used an address, a FIFO or a device, or signalled outside the job */
	USE_LOCK,   /* of a file */
	USE_UNSEEN, /* some of its uses are missing */
	USE_END
};
