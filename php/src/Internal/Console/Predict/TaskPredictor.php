<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Predict;

use Generator;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\Flags;
use Talario\Internal\Console\Format;
use Talario\Internal\Console\PublishedTask;
use Talario\Internal\Console\TableFile;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Pretrained\PublishedClassifier;
use Talario\TalarioException;

/**
 * What `predict` makes of its inputs with a published model or a search index.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A result may be a label, a text or JSON.
 */
final class TaskPredictor
{
    private const JSON = JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES;

    public function __construct(
        private readonly PublishedTask $task,
        private readonly object $model,
        private readonly Flags $flags,
    ) {}

    /**
     * @param iterable<int, string> $inputs
     * @return Generator<int, string> a line of JSON for each
     */
    public function lines(iterable $inputs): Generator
    {
        foreach ($inputs as $at => $input) {
            yield (string) json_encode($this->result($input, 'input ' . ($at + 1)), self::JSON);
        }
    }

    /** The column of inputs: the one that is named, or the only one of text. */
    public function column(TableFile $file, Dataset $written): Dataset
    {
        $names = $this->flags->texts('column');
        $names = $names === [] ? array_keys($file->load()->schema(), 'string', true) : $names;
        return count($names) === 1 || count($written->schema()) === 1
            ? $written->select(count($names) === 1 ? $names : array_keys($written->schema()))
            : throw new ArgumentException(
                'name one column of inputs with --column; there are ' . Format::list(array_keys($written->schema())),
            );
    }

    /** A label or a text stays as it is, and any other result becomes JSON. An empty cell has no result. */
    public function predictions(): Predictions
    {
        $classes = $this->model instanceof PublishedClassifier
            ? (new LabelEncoder($this->model->classes()))->names
            : $this->flags->texts('label');
        if ($this->flags->bool('probabilities') && $classes === []) {
            throw new ArgumentException("--probabilities needs a classifier, and the task is {$this->task->value}");
        }
        $shown = $this->flags->bool('probabilities') ? $classes : [];
        return new Predictions(Predictions::names($shown), function (Dataset $rows, int $start) use ($shown): array {
            $cells = $rows->column((string) array_key_first($rows->schema()));
            $results = $this->results(array_map(
                strval(...),
                array_combine(range($start + 1, $start + count($cells)), $cells),
            ));
            return array_map(static fn(int $at): array => self::cells(
                $results[$start + 1 + $at] ?? '',
                $shown,
            ), array_keys($cells));
        });
    }

    /**
     * @param array<int, string> $inputs by row
     * @return array<array-key, mixed>
     */
    private function results(array $inputs): array
    {
        $inputs = array_diff($inputs, ['']);
        if ($this->model instanceof PublishedClassifier) {
            $asObject = static fn(array $chances): object => (object) $chances;
            return array_map($asObject, $this->model->predictProba($inputs, $this->flags->integer('top-k')));
        }
        $result = fn(int $row, string $input): mixed => $this->result($input, "row {$row}");
        return array_combine(array_keys($inputs), array_map($result, array_keys($inputs), $inputs));
    }

    private function result(string $input, string $place): mixed
    {
        try {
            return $this->task->run($this->model, $input, $this->flags);
        } catch (TalarioException $error) {
            throw new ArgumentException("{$place}: {$error->getMessage()}", previous: $error);
        }
    }

    /**
     * @param list<string> $classes
     * @return list<string>
     */
    private static function cells(mixed $result, array $classes): array
    {
        /** @var array<array-key, float> $chances */
        $chances = is_object($result) ? get_object_vars($result) : [];
        $chance = static fn(string $class): string => array_key_exists($class, $chances)
            ? Predictions::number($chances[$class])
            : '';
        /** @var mixed $answer */
        $answer = $chances === [] ? $result : (string) array_search(max($chances), $chances, true);
        return [
            is_string($answer) ? $answer : (string) json_encode($answer, self::JSON),
            ...array_map($chance, $classes),
        ];
    }
}
