<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

use Closure;
use Generator;
use Override;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidOptionException;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Input\InputOption;
use Symfony\Component\Console\Output\OutputInterface;
use Talario\Exception\ArgumentException;
use Talario\Pretrained\Completion;
use Talario\Pretrained\TextGenerator;

/**
 * A conversation with a language model: each line of stdin is a message, and each reply is printed as it is written.
 *
 * @internal
 */
final class ChatCommand extends Command
{
    private const CLEAR = '/clear';

    #[Override]
    protected function configure(): void
    {
        $one = InputOption::VALUE_REQUIRED;
        $this
            ->setName('chat')
            ->setDescription('Talk to a language model')
            ->setHelp('Each line is a message. ' . self::CLEAR . ' starts a new conversation, and Ctrl-D ends it.')
            ->addArgument(
                'model',
                InputArgument::REQUIRED,
                'A GGUF file, a folder, or a repository on the Hugging Face hub',
            )
            ->addOption('revision', null, $one, 'A branch, a tag or a commit on the hub')
            ->addOption('file', null, $one, 'A GGUF file in the repository or the folder')
            ->addOption('quantize', null, $one, 'q8 or q4, to round safetensors as they are read')
            ->addOption('adapter', null, $one, "A LoRA adapter's folder or repository")
            ->addOption('system', null, $one, 'The system message')
            ->addOption('max-new-tokens', null, $one, 'The most tokens of a reply', '2048')
            ->addOption(
                'temperature',
                null,
                $one,
                'Sample at this temperature; by default, each token is the likeliest',
            )
            ->addOption('seed', null, $one, 'The seed for sampling');
    }

    #[Override]
    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $flags = new Flags($input);
        [$temperature, $system] = [$flags->text('temperature'), $flags->text('system')];
        if ($temperature !== null && !(is_numeric($temperature) && $temperature >= 0)) {
            throw new InvalidOptionException("--temperature must be a number from 0 up, not '{$temperature}'");
        }
        [$most, $seed] = [(int) $flags->integer('max-new-tokens'), $flags->integer('seed')];
        Installation::expectExtension();
        $model = TextGenerator::load(
            (string) $input->getArgument('model'),
            $flags->text('revision'),
            $flags->text('file'),
            $flags->choice('quantize', ['q8', 'q4']),
            $flags->text('adapter'),
        );
        $opening = $system === null ? [] : [['role' => 'system', 'content' => $system]];
        // A model that cannot chat is refused before anyone types.
        $model->tokenizer()->applyChatTemplate([...$opening, ['role' => 'user', 'content' => 'Hello']]);
        $temperature = $temperature === null ? null : (float) $temperature;
        self::converse($opening, static fn(array $messages): Completion => self::show($model->stream(
            $messages,
            $most,
            $temperature,
            seed: $seed,
        )));
        return self::SUCCESS;
    }

    /**
     * @param list<array<string, mixed>> $opening
     * @param Closure(list<array<string, mixed>>): Completion $answer
     */
    private static function converse(array $opening, Closure $answer): void
    {
        [$messages, $isTyped] = [$opening, stream_isatty(STDIN)];
        for ($line = self::read($isTyped); $line !== null; $line = self::read($isTyped)) {
            $asked = [...$messages, ['role' => 'user', 'content' => $line]];
            try {
                $messages = match ($line) {
                    '' => $messages,
                    self::CLEAR => $opening,
                    default => [...$asked, $answer($asked)->message()],
                };
            } catch (ArgumentException $error) {
                $isTyped ? Terminal::error(FlagHints::rewrite($error->getMessage())) : throw $error;
            }
        }
    }

    /** @return ?string null at the end of the input */
    private static function read(bool $isTyped): ?string
    {
        if ($isTyped) {
            Terminal::write(STDERR, '> ');
        }
        $line = fgets(STDIN);
        return $line === false ? null : trim(str_starts_with($line, "\u{FEFF}") ? substr($line, 3) : $line);
    }

    /** @param Generator<int, string, mixed, Completion> $pieces */
    private static function show(Generator $pieces): Completion
    {
        $printable = static fn(array $run): string => Terminal::printable((string) $run[0]);
        foreach ($pieces as $piece) {
            // A reply keeps its lines and tabs, but may not send commands to the terminal.
            Terminal::write(STDOUT, (string) preg_replace_callback('/[^\n\t]+/', $printable, $piece));
        }
        Terminal::write(STDOUT, "\n");
        $reply = $pieces->getReturn();
        if ($reply->finishReason === 'length') {
            Terminal::error(
                "the reply was cut off after {$reply->newTokens} tokens, by --max-new-tokens or a full context",
            );
        }
        return $reply;
    }
}
