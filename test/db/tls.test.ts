import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterTest } from '../support/cleanup.ts';
import { startCluster } from '../support/cluster.ts';
import { connect } from '../support/database.ts';
import { tlsTest } from '../support/needs.ts';
import { hostOn } from '../support/platform.ts';
import { scratchProject } from '../support/scratch.ts';
import { eventually } from '../support/waiting.ts';

const PASSWORD = 'p@ss/w?rd #1';

tlsTest(
  'every connection works with a password over TLS, from a URL or a client, and a wrong password is not shown',
  async () => {
    const directory = scratchProject({});
    const request =
      'req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key -out cert -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', request.split(' '), { cwd: directory, stdio: 'ignore' });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(directory, name), 'utf8'));
    const rules = 'host all postgres 127.0.0.1/32 trust\nhostssl all app 127.0.0.1/32 scram-sha-256\n';
    const cluster = await startCluster(
      { ssl: 'on' },
      { files: { 'server.key': key, 'server.crt': cert, 'pg_hba.conf': rules } },
    );
    afterTest(cluster.remove);
    const admin = connect(cluster.url);
    await admin.unsafe(`CREATE ROLE app LOGIN PASSWORD '${PASSWORD}'; GRANT CREATE ON DATABASE postgres TO app`);
    const urlWith = (password) =>
      Object.assign(new URL(cluster.url), { username: 'app', password: encodeURIComponent(password) }).href;

    for (const database of [
      `${urlWith(PASSWORD)}?sslmode=verify-full&sslrootcert=${join(directory, 'cert')}`,
      connect(urlWith(''), { ssl: { ca: cert }, password: async () => PASSWORD }),
    ]) {
      const host = hostOn({ database });
      await host.queue.migrate();
      await host.startWorker({ handlers: { task() {} } });
      await host.until(await host.enqueue(), 'completed');
      await eventually(async () =>
        expect(await admin`SELECT FROM pg_stat_activity WHERE usename = 'app' AND query ILIKE 'listen%'`).toHaveLength(
          1,
        ),
      );
      await host.queue.close();
      expect(host.logs).toEqual([]);
    }

    const refused = hostOn({ database: `${urlWith('not-the-password')}?sslmode=require` });
    await expect(refused.enqueue()).rejects.toThrow('password authentication failed');
    expect(JSON.stringify([await refused.request('{ workQueue { asOf } }'), refused.logs])).not.toContain(
      'not-the-password',
    );
    await expect(hostOn({ database: `${urlWith(PASSWORD)}?sslmode=verify-full` }).enqueue()).rejects.toThrow(
      'self-signed',
    );
  },
);
