import type { Schedule } from '../../read/schedules.js';
import { nonNull, nullable } from './fields.js';
import type { SchemaContext } from './schema-context.js';

/** Adds QueueSchedule, and the list of them. */
export function addQueueSchedule({ builder, refs, requestOf, loadersOf, time }: SchemaContext): void {
  const queueSchedule = builder.objectRef<Schedule>('QueueSchedule').implement({
    description: 'Work that recurs.',
    fields: (t) => ({
      key: t.exposeString('key', nonNull('Names it within its workspace.')),
      type: t.exposeString('type', nonNull('The type of its jobs.')),
      everySeconds: t.exposeFloat('everySeconds', nullable('Its interval. Null for a cron schedule.')),
      cron: t.exposeString('cron', nullable('Its cron expression. Null for a schedule with an interval.')),
      timeZone: t.exposeString('timeZone', nullable('The time zone in which `cron` is read.')),
      nextRunAt: time(
        t,
        'When it next enqueues a job. It can be past while no worker runs.',
        (schedule) => schedule.nextRunAt,
      ),
      job: t.field({
        type: refs.queueJob,
        ...nullable('Its outstanding job, which makes it skip a turn.'),
        resolve: (schedule, _, context) => {
          if (schedule.jobId === null) return null;
          requestOf(context).chargeRows(1);
          return loadersOf(schedule, context).jobs().load(schedule.jobId);
        },
      }),
    }),
  });

  builder.objectField(refs.workQueue, 'schedules', (t) =>
    t.field({
      type: [queueSchedule],
      ...nonNull("Ordered by key. Past the request's row limit it is an error, never a shorter list."),
      resolve: async (loaders, _, context) => {
        const schedules = await loaders.schedules();
        requestOf(context).chargeRows(schedules.length);
        return requestOf(context).checkList('schedules', schedules);
      },
    }),
  );
}
