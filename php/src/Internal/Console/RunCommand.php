<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Generator;
use Override;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidArgumentException;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\OutputInterface;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\TalarioException;

/**
 * Runs a published model or a search index on each input, and prints each result as a line of JSON.
 *
 * @internal
 */
final class RunCommand extends Command
{
    private const JSON = JSON_THROW_ON_ERROR | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES;

    #[Override]
    protected function configure(): void
    {
        [$one, $many] = [InputOption::VALUE_REQUIRED, InputOption::VALUE_REQUIRED | InputOption::VALUE_IS_ARRAY];
        $this
            ->setName('run')
            ->setDescription('Run a published model, and print a line of JSON for each input')
            ->addArgument('task', InputArgument::REQUIRED, 'One of ' . implode(', ', PublishedTask::names()))
            ->addArgument('model', InputArgument::REQUIRED, 'A repository on the Hugging Face hub, or a folder')
            ->addArgument(
                'inputs',
                InputArgument::IS_ARRAY,
                'Texts, or images or recordings; by default, each line of stdin',
            )
            ->addOption('file', null, $many, 'A UTF-8 file whose whole text is one input')
            ->addOption('revision', null, $one, 'A branch, a tag or a commit on the hub')
            ->addOption('query', null, $one, 'The question to answer, or to rank the inputs by')
            ->addOption('label', null, $many, 'A label to choose from, in zero-shot classification')
            ->addOption('top-k', null, $one, 'How many labels or documents to print')
            ->addOption('max-new-tokens', null, $one, 'The most tokens to generate')
            ->addOption('num-beams', null, $one, 'The width of the beam search')
            ->addOption('language', null, $one, "The recording's language; by default, it is detected")
            ->addOption('segments', null, InputOption::VALUE_NONE, 'Transcribe into segments with times')
            ->addOption('translate', null, InputOption::VALUE_NONE, 'Transcribe into English');
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        [$name, $flags] = [(string) $input->getArgument('task'), new Flags($input)];
        $task = PublishedTask::tryFrom($name) ?? throw new InvalidArgumentException(
            "there is no task '{$name}'; it may be one of " . implode(', ', PublishedTask::names()),
        );
        $task->check($flags);
        /** @var list<string> $given */
        $given = $input->getArgument('inputs');
        $inputs = [...$given, ...array_map(self::text(...), $flags->paths('file'))];
        Installation::expectExtension();
        $model = $task->load((string) $input->getArgument('model'), $flags->text('revision'));
        foreach ($inputs === [] ? self::lines() : $inputs as $at => $one) {
            try {
                $json = (string) json_encode($task->run($model, $one, $flags), self::JSON);
            } catch (TalarioException $error) {
                throw new ArgumentException('input ' . ($at + 1) . ": {$error->getMessage()}", previous: $error);
            }
            // The terminal's escapes are valid in JSON too.
            Terminal::print($json);
        }
        return self::SUCCESS;
    }

    private static function text(string $path): string
    {
        return is_file($path)
            ? self::withoutMark((string) file_get_contents($path))
            : throw new FileException("there is no file {$path}");
    }

    /** @return Generator<int, string> */
    private static function lines(): Generator
    {
        for ($line = fgets(STDIN); $line !== false; $line = fgets(STDIN)) {
            yield rtrim(self::withoutMark($line), "\r\n");
        }
    }

    /** Drops the byte order mark that some editors write. */
    private static function withoutMark(string $text): string
    {
        return str_starts_with($text, "\u{FEFF}") ? substr($text, 3) : $text;
    }
}
