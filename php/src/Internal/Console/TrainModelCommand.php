<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Override;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\OutputInterface;
use Talario\Dataset;
use Talario\Distributed\World;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\Train\ClassShares;
use Talario\Internal\Console\Train\Evaluation;
use Talario\Internal\Console\Train\Holdout;
use Talario\Internal\Console\Train\Importances;
use Talario\Internal\Console\Train\LearningTask;
use Talario\Internal\Console\Train\Preprocessing;
use Talario\Internal\Console\Train\Recipe;
use Talario\Internal\Console\Train\SplitPlan;
use Talario\Pipeline;

/**
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each flag is checked.
 */
final class TrainModelCommand extends Command
{
    /** The largest float32. */
    private const LARGEST = 3.402_823_4e38;

    #[Override]
    protected function configure(): void
    {
        $value = InputOption::VALUE_REQUIRED;
        $this
            ->setName('train')
            ->setDescription('Train a model on a table, score it and save it')
            ->addArgument('data', InputArgument::REQUIRED, 'The table')
            ->addOption('label', null, $value, 'The column to predict (required)')
            ->addOption('output', 'o', $value, 'The folder to save the model in (required)')
            ->addOption('task', null, $value, 'classification or regression; by default, what the label suggests')
            ->addOption(
                'estimator',
                null,
                $value,
                'trees, linear, mlp or neighbors; by default, trees unless there is free text',
            )
            ->addOption('ignore', null, $value | InputOption::VALUE_IS_ARRAY, 'A column to leave out')
            ->addOption(
                'class',
                null,
                $value | InputOption::VALUE_IS_ARRAY,
                'A class, for labels that differ only in case',
            )
            ->addOption('max-features', null, $value, 'The most terms to keep of each column of free text')
            ->addOption('holdout', null, $value, 'The share of rows that is kept back for the score', '0.2')
            ->addOption('seed', null, $value, 'Decides the held-out rows and the first weights', '0')
            ->addOption('threshold', null, $value, 'The probability from which the rarer of two classes is the answer')
            ->addOption('force', null, InputOption::VALUE_NONE, 'Save a model that does not beat the baseline');
        SplitPlan::addOptions($this);
        TableFile::addOptions($this);
    }

    /** @mago-expect lint:halstead It reads the flags, and runs the steps in order. */
    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $flags = new Flags($input);
        $file = new TableFile($flags->path('data'), $flags);
        $label = $flags->text('label') ?? throw new InvalidOptionException('name the column to predict with --label');
        $folder = $flags->output() ?? throw new InvalidOptionException('name a folder for the model with --output');
        $wanted = $flags->choice('task', [LearningTask::Classification->value, LearningTask::Regression->value]);
        [$ignored, $share, $seed] = [$flags->texts('ignore'), $flags->share('holdout'), (int) $flags->integer('seed')];
        [$classes, $recipe] = [$flags->texts('class'), new Recipe($flags)];
        if (in_array($label, $ignored, true)) {
            throw new InvalidOptionException("--ignore names the label, '{$label}'");
        }
        Installation::expectExtension();
        if (World::join()->rank() > 0) {
            // A table's estimators gain nothing from more processes, so the first one trains, prints and saves.
            return self::SUCCESS;
        }
        Writable::expectFolder($folder);

        // Ignored columns are read as text, so that a bad cell in one is no error.
        $all = $file->load(array_fill_keys($ignored, 'string') + ($classes === [] ? [] : [$label => 'string']), $label);
        $data = $all->dropMissing($label);
        if (count($data) === 0) {
            throw new ArgumentException("{$file->path} has no row with a value for the label '{$label}'");
        }
        $task = LearningTask::of($data, $wanted);
        $plan = new SplitPlan(SplitPlan::withIgnoredTypes($all, $file, $flags)->dropMissing($label), $task, $flags);
        $preprocessing = new Preprocessing(
            $plan->withSeriesAsText($all, $file->types),
            $file->types,
            $ignored,
            $plan->groups,
        );
        self::describe($file->path, count($all), count($data), $preprocessing);

        $used = self::finite($preprocessing->usedColumns()->dropMissing($label));
        $used = $plan->apply($used->withLabel($label, $classes === [] ? null : $classes));
        $shares = $task === LearningTask::Classification ? new ClassShares($used) : null;
        $fit = static fn(Dataset $rows): Pipeline => $recipe->fit($preprocessing, $rows, $shares);
        $evaluation = new Evaluation($used, new Holdout($used, $task, $share, $seed), $shares, $fit);
        $isKept = $evaluation->beatsBaseline() || $flags->bool('force') === true;
        $model = $isKept ? $evaluation->finalModel() : $evaluation->model;
        if ($isKept) {
            $model->save($folder);
        }
        Terminal::section('Model', [
            ['label', $label],
            ['task', $task->value],
            ...Recipe::report($model),
            ...$evaluation->report($plan),
            ...($isKept ? [['trained on', $evaluation->trainedOn()], ['saved in', $folder]] : []),
        ]);
        if (!$isKept) {
            throw new ArgumentException(
                'the model does not beat the baseline, so it was not saved; try other columns or another --estimator, or pass --force',
            );
        }
        Importances::print($evaluation, $seed);
        return self::SUCCESS;
    }

    private static function describe(string $path, int $rows, int $labelled, Preprocessing $preprocessing): void
    {
        $note = $labelled === $rows
            ? ''
            : ', of which ' . number_format($rows - $labelled) . ' left out for lack of a label';
        Terminal::print("{$path}: " . Format::count($rows, 'row') . $note);
        Terminal::section('Columns', $preprocessing->report());
    }

    /**
     * Refuses a number that is too large for float32. The fit would too, but it would name a row of the shuffled data.
     */
    private static function finite(Dataset $data): Dataset
    {
        foreach (array_keys($data->schema(), 'float', true) as $name) {
            $column = $data->select([$name]);
            foreach (['>' => self::LARGEST, '<' => -self::LARGEST] as $operator => $bound) {
                $cells = $column
                    ->filter((string) $name, $operator, $bound)
                    ->head(1)
                    ->column((string) $name);
                if ($cells !== []) {
                    throw new ArgumentException(
                        "column '{$name}' has "
                        . Format::value($cells[0])
                        . ', which is too large; correct it, or empty the cell',
                    );
                }
            }
        }
        return $data;
    }
}
