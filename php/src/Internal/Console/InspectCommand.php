<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Override;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use Talario\Internal\Support\Show;
use Talario\Internal\Transformers\ColumnTransformer;
use Talario\NN\Module;
use Talario\Search\Index;

/** @internal */
final class InspectCommand extends Command
{
    #[Override]
    protected function configure(): void
    {
        $this
            ->setName('inspect')
            ->setDescription('Describe a CSV file, an ONNX file or a saved model')
            ->addArgument('path', InputArgument::REQUIRED, "The file, or the model's folder");
        TableFile::addOptions($this);
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $flags = new Flags($input);
        $file = new TableFile($flags->path('path'), $flags);
        Installation::expectExtension();
        match (true) {
            is_dir($file->path) => self::model(new ModelFolder($file->path)),
            str_ends_with(strtolower($file->path), '.onnx') => OnnxReport::print($file->path),
            default => self::table($file),
        };
        return self::SUCCESS;
    }

    private static function table(TableFile $file): void
    {
        $data = $file->load();
        $rows = array_map(static fn(ColumnSummary $column): array => array_map(Format::brief(...), [
            $column->name,
            $column->type,
            $column->missing,
            $column->distinct,
            ...($column->isNumeric() ? [$column->min, $column->median, $column->mean, $column->max] : ['', '', '', '']),
            $column->mode,
        ]), ColumnSummary::all($data));
        Terminal::print(
            "{$file->path}: " . Format::count(count($data), 'row') . ', ' . Format::count(count($rows), 'column'),
            '',
        );
        Terminal::table([
            ['column', 'type', 'missing', 'distinct', 'min', 'median', 'mean', 'max', 'commonest'],
            ...$rows,
        ]);
    }

    private static function model(ModelFolder $saved): void
    {
        $size = Format::bytes($saved->bytes());
        $isFitted = $saved->isFitted();
        Terminal::print(
            "{$saved->folder}: " . Show::className($saved->model) . ", {$size}" . ($isFitted ? '' : ', not trained'),
        );
        Terminal::section('Steps', array_map(self::step(...), $saved->steps()));
        $task = PublishedTask::of($saved->model);
        Terminal::section('Use', [
            ...($task === null ? [] : [['task', $task->value]]),
            ...($saved->model instanceof Index ? [['documents', number_format(count($saved->model))]] : []),
        ]);
        if ($saved->model instanceof Module) {
            Terminal::print('', ...explode("\n", rtrim((string) $saved->model)));
        }
        if ($isFitted) {
            $schema = $saved->schema()->types ?? [];
            $column = static fn(int|string $name, string $type): array => [(string) $name, $type];
            Terminal::section('Needed columns', array_map($column, array_keys($schema), $schema));
            $class = static fn(bool|int|float|string $label): array => [Format::value($label)];
            Terminal::section('Classes', array_map($class, $saved->classes()));
        }
    }

    /** @return list<string> its name, and the columns that it works on */
    private static function step(object $step): array
    {
        /** @var array<array-key, string> $schema */
        $schema = $step instanceof ColumnTransformer ? $step->toSaved()['schema'] : [];
        return [Show::className($step), Format::list(array_keys($schema), 8)];
    }
}
