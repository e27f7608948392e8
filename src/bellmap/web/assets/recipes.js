// The command and the Python that give what the page shows.

/** `sweeps` is where a solver has been stepped back to, if it has. */
export function recipes(map, values, { className, settings }, sweeps) {
  const { mode, learner, steps, seed } = values;
  const words = [];
  let code;
  if (mode === "learn") {
    const given = Object.entries(settings);
    words.push("learn map.txt", `--learner ${learner} --steps ${steps} --seed ${seed}`);
    words.push(...given.map(([name, value]) => `--set ${name}=${value}`));
    code = [
      `learner = bm.${className}(${given.map(([name, value]) => `${name}=${value}`).join(", ")})`,
      `run = bm.learn(world, learner, steps=${steps}, seed=${seed})`,
      "bm.show(run, bm.audit(world, run))",
    ];
  } else {
    const options = ["world"];
    words.push("solve map.txt");
    if (mode !== "optimal") {
      words.push(`--method ${mode}`);
      options.push(`method="${mode}"`);
    }
    if (sweeps != null) {
      words.push(`--sweeps ${sweeps}`);
      options.push(`sweeps=${sweeps}`);
    }
    code = [`bm.show(bm.solve(${options.join(", ")}))`];
  }
  const program = ["import bellmap as bm", "", `MAP = """\n${map}"""`, "world = bm.gridworld(MAP)"];
  return { command: `bellmap ${words.join(" ")}`, python: `${[...program, ...code].join("\n")}\n` };
}
