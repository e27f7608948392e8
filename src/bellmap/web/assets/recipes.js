/** @file The command and the Python program that reproduce what the playground shows. */

/**
 * Return `{command, python}`. The command reads the map from map.txt, and the program holds it.
 *
 * @param {string} mapText The map, as its file would hold it.
 * @param {object} values The form's values.
 * @param {{className: string, settings: object}} learner The learner, and the settings to pass it.
 * @param {?number} sweeps The sweep to which a solver has been stepped back, if it has.
 */
export function recipes(mapText, values, learner, sweeps) {
  const isLearning = values.mode === "learn";
  const steps = isLearning ? learningSteps(values, learner) : solvingSteps(values.mode, sweeps);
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

function learningSteps({ learner: learnerName, steps, seed }, { className, settings }) {
  const assignments = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
  const commandWords = [
    "learn map.txt",
    `--learner ${learnerName} --steps ${steps} --seed ${seed}`,
    ...assignments.map((assignment) => `--set ${assignment}`),
  ];
  const pythonLines = [
    `learner = bm.${className}(${assignments.join(", ")})`,
    `run = bm.learn(world, learner, steps=${steps}, seed=${seed})`,
    "bm.show(run, bm.audit(world, run))",
  ];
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
