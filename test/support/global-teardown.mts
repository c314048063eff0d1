import postgres from 'postgres';

export default async function tearDown() {
  const { WORKQUEUE_TEST_SERVER: url, WORKQUEUE_TEST_TEMPLATE: template } = process.env;
  if (globalThis.cluster) await globalThis.cluster.remove();
  else if (url) {
    const admin = postgres(url);
    await admin`DROP DATABASE ${admin(template)} WITH (FORCE)`;
    await admin.end();
  }
}
