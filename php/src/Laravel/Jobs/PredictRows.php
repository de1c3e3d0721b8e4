<?php

declare(strict_types=1);

namespace Talario\Laravel\Jobs;

use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Database\Eloquent\Builder as EloquentBuilder;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Database\Query\Builder;
use Illuminate\Queue\InteractsWithQueue;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\PretrainedModel;
use Talario\Laravel\Internal\Destination;
use Talario\Laravel\Internal\JobRecord;
use Talario\Laravel\Internal\KeyedQuery;
use Talario\Laravel\Internal\ModelConfig;
use Talario\Laravel\Internal\Models;
use Talario\Laravel\Internal\Selection;

/** Writes a model's predictions for one chunk of a query's rows. Running it twice does no harm. */
final class PredictRows implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    /** With a worker's default of one try, the job would fail if its worker were killed. */
    public int $tries = 5;

    public int $backoff = 10;

    /** Seconds; by default, the worker's. */
    public ?int $timeout = null;

    /** @param array{int|string, int|string} $range */
    private function __construct(
        public readonly string $name,
        private readonly ?string $database,
        private readonly Selection $selection,
        private readonly Destination $destination,
        private readonly array $range,
        private readonly int $chunkSize,
    ) {}

    /**
     * A job for each chunk of the rows, to dispatch or to put in a batch.
     *
     * @param string $into the column of the query's table that takes the predictions
     * @param ?string $key a unique column of that table; by default the primary key, or `id`
     * @return list<self>
     */
    public static function chunks(
        string $name,
        EloquentBuilder|Relation|Builder $query,
        string $into,
        int $chunkSize = 1000,
        ?string $key = null,
    ): array {
        (new ModelConfig(Container::getInstance()))->find($name);
        $source = new KeyedQuery($query, $key);
        [$connection, $destination, $selection] = [
            $source->connection(),
            $source->destination($into),
            $source->selection(),
        ];
        $jobs = [];
        foreach ($selection->ranges($connection, $chunkSize) as $range) {
            $jobs[] = new self($name, $connection->getName(), $selection, $destination, $range, $chunkSize);
        }
        return $jobs;
    }

    /** @internal */
    public function handle(Models $models, ModelConfig $config, DatabaseManager $databases): void
    {
        $record = JobRecord::of($this->job);
        if ($this->batch()?->cancelled() !== true && $record?->isFinished() !== true) {
            $this->predict($models, $config, $databases->connection($this->database));
        }
        $record?->finish($this);
    }

    private function predict(Models $models, ModelConfig $config, Connection $connection): void
    {
        $found = iterator_to_array($this->selection->rows($connection, $this->chunkSize, $this->range), false);
        if ($found === []) {
            return;
        }
        [$model, $rows] = [$config->find($this->name), array_column($found, 1)];
        try {
            $values = $model instanceof PretrainedModel && $model->onlyEmbeds()
                ? iterator_to_array($models->embed($this->name, $rows)->to('cpu'), false)
                : $models->predict($this->name, $rows);
        } catch (ArgumentException $error) {
            [$first, $last] = $this->range;
            throw new ArgumentException(
                "cannot predict the rows of '{$this->destination->table}' from {$first} to {$last}: {$error->getMessage()}",
                previous: $error,
            );
        }
        $this->destination->write(
            $connection,
            array_map(static fn(array $pair): int|string => $pair[0], $found),
            array_values($values),
        );
    }
}
