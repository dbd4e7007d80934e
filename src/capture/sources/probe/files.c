/* Passes what the probe saw of files on to the table of files. */
#include "capture/sources/probe/source.h"

uint32_t probe_changes_since_s(const struct files *files)
{
	return (uint32_t)clamp64((files->began_unix_ns - LONGEST_TICK) / SECOND, 0, UINT32_MAX);
}

void probe_track_unseen(struct sources *sources, struct tracked *process)
{
	/* The kernel's sources see what hides from the probe. */
	if (!(sources->file_sources & sources->working & ~CAPTURE_PROBE))
		files_note(sources->tracker, process, USE_UNSEEN);
}

void probe_track_file(struct sources *sources, struct tracked *process,
		      const struct wire_file *file, struct bytes path)
{
	if (file->use >= USE_END || file->use == USE_CHANGED_INPUT)
		sources->probe->malformed++;
	else if (file->use == USE_UNSEEN && !(file->flags & WIRE_FILE_IS_BY_RING))
		probe_track_unseen(sources, process);
	else
		files_observe(sources->tracker, process,
			      &(struct file_observation){
				      .use = file->use,
				      .id = { file->device, file->inode, file->birth_ns,
					      file->generation },
				      .path = path,
				      .is_folder = file->flags & WIRE_FILE_IS_FOLDER,
				      .is_new = file->flags & WIRE_FILE_IS_NEW,
				      .is_inherited = file->flags & WIRE_FILE_IS_INHERITED,
				      .size_bytes = file->size_bytes,
				      .link_count = file->link_count,
				      .modified_ns = file->modified_ns,
			      });
}
