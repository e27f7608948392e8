/** @file The command and the Python program that reproduce what the playground shows. */

/**
 * Return `{command, python}`. The command reads the map from map.txt, and the program holds it.
 *
 * @param {string} mapText The map, as its file would hold it.
 * @param {object} values The form's values.
 * @param {{className: string, settings: object}} learner The learner, and the settings to pass it.
 * @param {?number} moment The sweep or the step to which the timeline has gone back, if it has.
 */
export function recipes(mapText, values, learner, moment) {
  const isLearning = values.mode === "learn";
  const steps = isLearning
    ? learningSteps(values, learner, moment)
    : solvingSteps(values.mode, moment);
  const programLines = [
    "import bellmap as bm",
    "",
    `MAP = """\n${mapText}"""`,
    "world = bm.gridworld(MAP)",
    ...steps.pythonLines,
  ];
  return {
    command: `bellmap ${steps.commandWords.join(" ")}`,
    python: `${programLines.join("\n")}\n`,
  };
}

function learningSteps({ learner: learnerName, steps, seed }, { className, settings }, asOf) {
  const assignments = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
  const commandWords = [
    "learn map.txt",
    `--learner ${learnerName} --steps ${steps} --seed ${seed}`,
    ...assignments.map((assignment) => `--set ${assignment}`),
  ];
  const pythonLines = [
    `learner = bm.${className}(${assignments.join(", ")})`,
    `run = bm.learn(world, learner, steps=${steps}, seed=${seed})`,
  ];
  if (asOf === null) {
    pythonLines.push("bm.show(run, bm.audit(world, run))");
  } else {
    commandWords.push(`--as-of ${asOf}`);
    pythonLines.push(`earlier = run.as_of(${asOf})`, "bm.show(earlier, bm.audit(world, earlier))");
  }
  return { commandWords, pythonLines };
}

function solvingSteps(mode, sweeps) {
  const commandWords = ["solve map.txt"];
  const pythonArguments = ["world"];
  if (mode !== "optimal") {
    commandWords.push(`--method ${mode}`);
    pythonArguments.push(`method="${mode}"`);
  }
  if (sweeps !== null) {
    commandWords.push(`--sweeps ${sweeps}`);
    pythonArguments.push(`sweeps=${sweeps}`);
  }
  return { commandWords, pythonLines: [`bm.show(bm.solve(${pythonArguments.join(", ")}))`] };
}
