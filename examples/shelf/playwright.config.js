export default {
  workers: 1,
  reporter: 'list',
  // The engine starts the app, and says where it is.
  use: { baseURL: process.env.WEB_URL, launchOptions: { executablePath: process.env.RALPH_BROWSER_BIN } },
};
