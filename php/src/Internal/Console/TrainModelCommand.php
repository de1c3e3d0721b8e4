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
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;
use Talario\Pipeline;

/** @internal */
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
            ->setDescription('Train a model on a CSV file, score it and save it')
            ->addArgument('data', InputArgument::REQUIRED, 'The CSV file')
            ->addOption('label', null, $value, 'The column to predict (required)')
            ->addOption('output', 'o', $value, 'The folder to save the model in (required)')
            ->addOption('task', null, $value, 'classification or regression; by default, what the label suggests')
            ->addOption('estimator', null, $value, 'linear, mlp or neighbors', 'linear')
            ->addOption('ignore', null, $value | InputOption::VALUE_IS_ARRAY, 'A column to leave out')
            ->addOption(
                'class',
                null,
                $value | InputOption::VALUE_IS_ARRAY,
                'A class, for labels that differ only in case',
            )
            ->addOption('max-features', null, $value, 'The most terms to keep of each column of free text')
            ->addOption('holdout', null, $value, 'The share of rows that is kept back for the score', '0.2')
            ->addOption('seed', null, $value, 'Decides the held-out rows and the first weights', '0');
        TableFile::addOptions($this);
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $flags = new Flags($input);
        $file = new TableFile($flags->path('data'), $flags);
        $label = $flags->text('label') ?? throw new InvalidOptionException('name the column to predict with --label');
        $folder = $flags->output() ?? throw new InvalidOptionException('name a folder for the model with --output');
        $wanted = $flags->choice('task', [LearningTask::Classification->value, LearningTask::Regression->value]);
        $kind = (string) $flags->choice('estimator', LearningTask::ESTIMATORS);
        [$ignored, $share, $seed] = [$flags->texts('ignore'), $flags->share('holdout'), (int) $flags->integer('seed')];
        [$classes, $maxFeatures] = [$flags->texts('class'), $flags->integer('max-features')];
        if (in_array($label, $ignored, true)) {
            throw new InvalidOptionException("--ignore names the label, '{$label}'");
        }
        Installation::expectExtension();
        Writable::expectFolder($folder);

        // Ignored columns are read as text, so that a bad cell in one is no error.
        $all = $file->load(array_fill_keys($ignored, 'string') + ($classes === [] ? [] : [$label => 'string']), $label);
        $data = $all->dropMissing($label);
        if (count($data) === 0) {
            throw new ArgumentException("{$file->path} has no row with a value for the label '{$label}'");
        }
        $task = LearningTask::of($data, $wanted);
        $preprocessing = new Preprocessing($all, $file->types, $ignored);
        self::describe($file->path, count($all), count($data), $preprocessing);

        $used = self::finite($preprocessing->usedColumns()->dropMissing($label));
        $holdout = new Holdout($used->withLabel($label, $classes === [] ? null : $classes), $task, $share, $seed);
        $model = (new Pipeline(
            $preprocessing->transformers($maxFeatures),
            $task->estimator($kind, $seed),
        ))->fit($holdout->train);
        $report = $holdout->report($model);
        $model->save($folder);
        Terminal::section('Model', [
            ['label', $label],
            ['task', $task->value],
            ...($task === LearningTask::Classification ? [['classes', Format::list($model->classes())]] : []),
            ['estimator', Show::className($model->estimator())],
            ...$report,
            ['saved in', $folder],
        ]);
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
