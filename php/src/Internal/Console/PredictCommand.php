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
use Talario\Internal\Console\Predict\Misfits;
use Talario\Internal\Console\Predict\PredictInputs;
use Talario\Internal\Console\Predict\Predictions;
use Talario\Internal\Console\Predict\TablePredictor;
use Talario\Internal\Console\Predict\TaskPredictor;

/** @internal */
final class PredictCommand extends Command
{
    #[Override]
    protected function configure(): void
    {
        $this
            ->setName('predict')
            ->setDescription(
                "Add a model's predictions to the rows of a table, or print one for each text, image or recording",
            )
            ->addArgument(
                'model',
                InputArgument::REQUIRED,
                "The model's folder; or with --task, a repository on the Hugging Face hub",
            )
            ->addArgument(
                'inputs',
                InputArgument::IS_ARRAY,
                'A table; or texts, images or recordings, which are by default the lines of stdin',
            )
            ->addOption('output', 'o', InputOption::VALUE_REQUIRED, 'The file to write; by default, stdout')
            ->addOption('probabilities', null, InputOption::VALUE_NONE, 'Add the probability of each class')
            ->addOption(
                'column',
                null,
                InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY,
                'A column of inputs, for a model that has no columns of its own',
            )
            ->addOption('force', null, InputOption::VALUE_NONE, 'Predict from a table that does not fit the model');
        PublishedTask::addOptions($this);
        TableFile::addOptions($this);
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $flags = new Flags($input);
        /** @var list<string> $arguments */
        $arguments = $input->getArgument('inputs');
        [$source, $inputs] = [$flags->path('model'), new PredictInputs($arguments, $flags)];
        $asked = PublishedTask::tryFrom((string) $flags->choice('task', PublishedTask::names()));
        $asked?->check($flags);
        Installation::expectExtension();
        if ($asked !== null && !ModelFolder::isSaved($source)) {
            $destination = new OutputFile($flags->output(), $inputs->files());
            self::runTask(
                new TaskPredictor($asked, $asked->load($source, $flags->text('revision')), $flags),
                $inputs,
                $destination,
            );
            return self::SUCCESS;
        }
        $saved = new ModelFolder($source);
        $destination = new OutputFile($flags->output(), [...$inputs->files(), ...$saved->files()]);
        $task = PublishedTask::of($saved->model);
        if ($asked !== null && $asked !== $task) {
            throw new InvalidOptionException(
                "the model in {$source} "
                . ($task === null ? 'takes no --task' : "has the task {$task->value}, not {$asked->value}"),
            );
        }
        if ($task === null) {
            self::runOnTable($saved, $inputs->table(), $flags, $destination);
        } else {
            $task->check($flags);
            self::runTask(new TaskPredictor($task, $saved->model, $flags), $inputs, $destination);
        }
        return self::SUCCESS;
    }

    private static function runOnTable(ModelFolder $saved, TableFile $file, Flags $flags, OutputFile $destination): void
    {
        $columns = $flags->texts('column');
        $unused = [
            ...PublishedTask::given($flags),
            ...($columns === [] || $saved->schema() === null ? [] : ['column']),
        ];
        if ($unused !== []) {
            throw new InvalidOptionException("the model in {$saved->folder} takes no --" . implode(' or --', $unused));
        }
        if (!$saved->isFitted()) {
            throw new ArgumentException("the model in {$saved->folder} was saved before it was trained");
        }
        $samples = $columns === [] ? $file->loadFor($saved) : $file->load()->select($columns);
        if (!$flags->bool('force')) {
            Misfits::expectNone($saved, $samples, $file->path);
        }
        $predictions = TablePredictor::of($saved, $samples, $flags->bool('probabilities') === true);
        self::writeTable($predictions, $samples, $file->loadAsWritten(), $destination);
    }

    private static function runTask(TaskPredictor $predictor, PredictInputs $inputs, OutputFile $destination): void
    {
        if ($inputs->areTable()) {
            $written = $inputs->table()->loadAsWritten();
            self::writeTable(
                $predictor->predictions(),
                $predictor->column($inputs->table(), $written),
                $written,
                $destination,
            );
            return;
        }
        $lines = $predictor->lines($inputs->each());
        $destination->write(
            /** @param resource $stream */ static function (mixed $stream) use ($lines): void {
                foreach ($lines as $line) {
                    // The terminal's escapes are valid in JSON too.
                    Terminal::write($stream, Terminal::printable($line) . "\n");
                }
            },
        );
    }

    private static function writeTable(
        Predictions $predictions,
        Dataset $samples,
        Dataset $written,
        OutputFile $destination,
    ): void {
        $header = $predictions->header(array_map(strval(...), array_keys($written->schema())));
        $rows = $predictions->rows($samples, $written);
        $destination->write(
            /** @param resource $stream */ static function (mixed $stream) use ($header, $rows): void {
                $csv = new CsvWriter($stream, $header);
                foreach ($rows as $row) {
                    $csv->row($row);
                }
                $csv->flush();
            },
        );
    }
}
