// esbuild bundles each imported stylesheet into app.css. Such an import has no bindings.
declare module "*.css" {}
